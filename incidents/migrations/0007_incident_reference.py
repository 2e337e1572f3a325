from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("incidents", "0006_silences_and_watchdogs"),
    ]

    operations = [
        migrations.AddField(
            model_name="incident",
            name="reference",
            field=models.CharField(blank=True, max_length=100),
        ),
    ]
