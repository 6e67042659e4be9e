from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("ledger", "0020_orders_have_tracking")]

    # Every request to a processor writes here. Logged, each would wait for the disk while it held the account's row.
    operations = [
        migrations.RunSQL("ALTER TABLE ledger_ratebucket SET UNLOGGED", "ALTER TABLE ledger_ratebucket SET LOGGED"),
    ]
