from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0014_orders_read_from_a_shop"),
    ]

    operations = [
        migrations.AddField(
            model_name="customer",
            name="locale",
            field=models.CharField(blank=True, max_length=35),
        ),
        migrations.AddField(
            model_name="historicaloutsiderefund",
            name="is_store_credit",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="outsiderefund",
            name="is_store_credit",
            field=models.BooleanField(null=True),
        ),
    ]
