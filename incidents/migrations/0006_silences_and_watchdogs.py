from datetime import timedelta
from typing import Any

from django.db import migrations, models
from django.utils import timezone


def expect_repeats(apps: Any, schema_editor: Any) -> None:
    """An alert that was silenced before the upgrade must not stay firing either."""
    firing = apps.get_model("incidents", "Alert").objects.filter(status="firing")
    firing.filter(source__in=["alertmanager", "grafana"]).update(due_at=timezone.now() + timedelta(days=1))


class Migration(migrations.Migration):
    dependencies = [
        ("incidents", "0005_plain_time_index"),
    ]

    operations = [
        migrations.CreateModel(
            name="Repeat",
            fields=[
                ("key", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("heard_at", models.DateTimeField()),
                ("gaps", models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="Watchdog",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=32, unique=True)),
                ("origin", models.TextField(blank=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("heard_at", models.DateTimeField()),
                ("due_at", models.DateTimeField()),
                ("announced", models.BooleanField(default=False)),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="alert",
            name="alert_status",
        ),
        migrations.AddField(
            model_name="alert",
            name="due_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AlterField(
            model_name="alert",
            name="status",
            field=models.CharField(
                choices=[
                    ("firing", "Firing"),
                    ("silenced", "Silenced"),
                    ("vanished", "Vanished"),
                    ("resolved", "Resolved"),
                    ("moved", "Moved"),
                ],
                max_length=8,
            ),
        ),
        migrations.AlterField(
            model_name="incident",
            name="alert_state",
            field=models.CharField(
                blank=True,
                choices=[
                    ("firing", "Firing"),
                    ("silenced", "Silenced"),
                    ("vanished", "Vanished"),
                    ("cleared", "Cleared"),
                ],
                max_length=8,
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="alert_by_due"
            ),
        ),
        migrations.AddConstraint(
            model_name="alert",
            constraint=models.CheckConstraint(
                condition=models.Q(("status__in", ["firing", "silenced", "vanished", "resolved", "moved"])),
                name="alert_status",
            ),
        ),
        migrations.RunPython(expect_repeats, migrations.RunPython.noop),
    ]
