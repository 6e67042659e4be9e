from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("ledger", "0001_books")]

    operations = [migrations.RunSQL("CREATE SEQUENCE ledger_news_tick", "DROP SEQUENCE ledger_news_tick")]
