from django.core.management import call_command
from django.db import migrations


def create(apps, schema_editor):  # type: ignore[no-untyped-def]
    call_command("createcachetable", "console_cache", database=schema_editor.connection.alias, verbosity=0)


class Migration(migrations.Migration):
    """The table in which sign-in tries are counted, so that `migrate` is the only set-up step."""

    dependencies = [("console", "0001_openings")]

    operations = [migrations.RunPython(create, migrations.RunPython.noop)]
