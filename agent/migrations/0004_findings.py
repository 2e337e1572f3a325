import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import core.tracing


class Migration(migrations.Migration):
    dependencies = [
        ("agent", "0003_plain_names"),
        ("incidents", "0008_changes_by_proposal"),
    ]

    operations = [
        migrations.CreateModel(
            name="Refresh",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[("queued", "Queued"), ("running", "Running"), ("done", "Done")],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("worker", models.CharField(blank=True, max_length=300)),
                ("origin", models.CharField(blank=True, default=core.tracing.origin, max_length=49)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(null=True)),
                ("check_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("prompted_by", models.CharField(blank=True, max_length=200)),
                ("looks", models.PositiveSmallIntegerField(default=0)),
                ("problem", models.TextField(blank=True)),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="refreshes",
                        to="incidents.incident",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "indexes": [models.Index(fields=["state", "check_at"], name="refresh_sweep")],
            },
        ),
    ]
