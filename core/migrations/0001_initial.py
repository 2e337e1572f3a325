import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("process", models.CharField(max_length=300, primary_key=True, serialize=False)),
                ("role", models.CharField(max_length=20)),
                ("seen_at", models.DateTimeField()),
                ("key_mark", models.CharField(blank=True, max_length=16)),
            ],
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("topic", models.CharField(max_length=100)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("series", models.CharField(max_length=500, primary_key=True, serialize=False)),
                ("value", models.FloatField()),
            ],
        ),
        migrations.CreateModel(
            name="Usage",
            fields=[
                ("person", models.CharField(max_length=150, primary_key=True, serialize=False)),
                ("minute", models.BigIntegerField()),
                ("requests", models.BigIntegerField()),
            ],
        ),
    ]
