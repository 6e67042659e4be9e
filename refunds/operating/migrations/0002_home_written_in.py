from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("operating", "0001_heartbeats_and_home")]

    operations = [migrations.AddField(model_name="home", name="written_in", field=models.BigIntegerField(null=True))]
