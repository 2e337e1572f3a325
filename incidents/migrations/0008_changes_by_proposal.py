from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("incidents", "0007_incident_reference"),
    ]

    operations = [
        migrations.AddField(
            model_name="change",
            name="proposal",
            field=models.PositiveIntegerField(null=True),
        ),
    ]
