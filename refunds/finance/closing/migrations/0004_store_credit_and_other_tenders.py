from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("closing", "0003_recovered_figure"),
    ]

    operations = [
        migrations.AlterField(
            model_name="posting",
            name="figure",
            field=models.CharField(
                choices=[
                    ("ours", "Refunded by the desk"),
                    ("elsewhere", "Made elsewhere"),
                    ("returned", "Came back unpaid"),
                    ("other_means", "Paid by other means"),
                    ("store_credit", "Given as store credit"),
                    ("other_tender", "Refunded to other tenders"),
                    ("recovered", "Recovered from customers"),
                    ("opening", "Change in opening balances"),
                    ("in_flight", "In flight at the end"),
                    ("processor", "On the processor’s statements"),
                ],
                max_length=12,
            ),
        ),
    ]
