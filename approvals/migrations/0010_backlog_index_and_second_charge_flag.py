import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0009_recalls"),
        ("ledger", "0020_orders_have_tracking"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="proposal",
            name="proposal_due",
        ),
        migrations.AlterField(
            model_name="proposal",
            name="flags",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(
                    choices=[
                        ("blocked", "Cannot be approved"),
                        ("look_alike", "Looks like a repeat"),
                        ("no_second_charge", "No second charge"),
                        ("sent_back", "Came back"),
                        ("supervisor", "Needs a supervisor"),
                        ("second_person", "Needs two people"),
                        ("competing", "Competes for the balance"),
                        ("bare_amount", "Requested, not computed"),
                    ],
                    max_length=16,
                ),
                default=list,
                size=None,
            ),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)), fields=["decided_at", "due_at"], name="proposal_backlog"
            ),
        ),
        # A risk has a bit for each flag, and the new one goes below the two most pressing.
        migrations.RunSQL(
            "UPDATE approvals_proposal SET risk = (risk & 31) | ((risk & 96) << 1)"
            " WHERE status IN ('awaiting_return', 'awaiting_approval') AND risk >= 32",
            migrations.RunSQL.noop,
        ),
    ]
