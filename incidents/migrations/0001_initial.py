import django.core.validators
import django.db.models.deletion
import django.db.models.expressions
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=30)),
                ("summary", models.TextField(blank=True)),
                ("version", models.CharField(blank=True, max_length=200)),
                ("author", models.CharField(blank=True, max_length=200)),
                ("url", models.URLField(blank=True, max_length=1000)),
                ("time", models.DateTimeField()),
                ("key", models.CharField(blank=True, max_length=200)),
            ],
            options={
                "ordering": ["-time", "-id"],
            },
        ),
        migrations.CreateModel(
            name="Runbook",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.CharField(max_length=300, unique=True)),
                ("title", models.CharField(max_length=300)),
                ("path", models.CharField(max_length=1000)),
                ("body", models.TextField()),
            ],
            options={
                "ordering": ["slug"],
            },
        ),
        migrations.CreateModel(
            name="Service",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                ("description", models.TextField(blank=True)),
                ("restricted", models.BooleanField(default=False)),
                ("runbook", models.CharField(blank=True, max_length=300)),
                ("config", models.JSONField(blank=True, default=dict)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("operational", "Operational"),
                            ("degraded", "Degraded"),
                            ("down", "Down"),
                            ("restarting", "Restarting"),
                            ("unknown", "Unknown"),
                        ],
                        default="unknown",
                        max_length=12,
                    ),
                ),
                ("status_detail", models.TextField(blank=True)),
                ("status_since", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Shift",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("person", models.CharField(max_length=200)),
                ("role", models.CharField(blank=True, max_length=200)),
                ("contact", models.CharField(blank=True, max_length=200)),
                ("starts_at", models.DateTimeField()),
                ("ends_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Incident",
            fields=[
                ("number", models.PositiveIntegerField(primary_key=True, serialize=False)),
                ("title", models.CharField(max_length=300)),
                (
                    "severity",
                    models.CharField(
                        choices=[("SEV1", "SEV1"), ("SEV2", "SEV2"), ("SEV3", "SEV3")], max_length=4
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("investigating", "Investigating"),
                            ("resolved", "Resolved"),
                        ],
                        default="open",
                        max_length=13,
                    ),
                ),
                ("runbook", models.CharField(blank=True, max_length=300)),
                (
                    "summary",
                    models.TextField(
                        blank=True, validators=[django.core.validators.MaxLengthValidator(20000)]
                    ),
                ),
                ("opened_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("resolved_at", models.DateTimeField(blank=True, null=True)),
                (
                    "alert_state",
                    models.CharField(
                        blank=True,
                        choices=[("firing", "Firing"), ("vanished", "Vanished"), ("cleared", "Cleared")],
                        max_length=8,
                    ),
                ),
                ("alert_group", models.CharField(blank=True, max_length=32)),
                ("unsent_alerts", models.JSONField(blank=True, default=dict)),
                (
                    "follows",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="recurrences",
                        to="incidents.incident",
                    ),
                ),
                (
                    "opened_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-number"],
            },
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=32)),
                ("latest", models.BooleanField(default=True)),
                ("source", models.CharField(max_length=20)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("firing", "Firing"),
                            ("vanished", "Vanished"),
                            ("resolved", "Resolved"),
                            ("moved", "Moved"),
                        ],
                        max_length=8,
                    ),
                ),
                (
                    "severity",
                    models.CharField(
                        choices=[("SEV1", "SEV1"), ("SEV2", "SEV2"), ("SEV3", "SEV3")], max_length=4
                    ),
                ),
                ("name", models.CharField(max_length=300)),
                ("summary", models.TextField(blank=True)),
                ("description", models.TextField(blank=True)),
                ("labels", models.JSONField(default=dict)),
                ("url", models.TextField(blank=True)),
                ("started_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(null=True)),
                ("previous_start", models.DateTimeField(null=True)),
                ("as_of", models.DateTimeField(null=True)),
                (
                    "incident",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="alerts",
                        to="incidents.incident",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("by_agent", models.BooleanField(default=False)),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="notes",
                        to="incidents.incident",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="NumberedRow",
            fields=[
                ("fingerprint", models.CharField(max_length=64, primary_key=True, serialize=False)),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="incidents.incident"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RunbookWords",
            fields=[
                (
                    "runbook",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="words",
                        serialize=False,
                        to="incidents.runbook",
                    ),
                ),
                ("counts", models.TextField()),
            ],
        ),
        migrations.AddConstraint(
            model_name="runbook",
            constraint=models.CheckConstraint(
                condition=models.Q(("slug", ""), _negated=True), name="runbook_has_slug"
            ),
        ),
        migrations.AddField(
            model_name="service",
            name="depends_on",
            field=models.ManyToManyField(blank=True, related_name="dependents", to="incidents.service"),
        ),
        migrations.AddField(
            model_name="service",
            name="owner",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="services",
                to="accounts.team",
            ),
        ),
        migrations.AddField(
            model_name="incident",
            name="service",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="incidents",
                to="incidents.service",
            ),
        ),
        migrations.AddField(
            model_name="change",
            name="service",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="changes",
                to="incidents.service",
            ),
        ),
        migrations.AddField(
            model_name="shift",
            name="service",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="incidents.service",
            ),
        ),
        migrations.AddField(
            model_name="shift",
            name="team",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="accounts.team",
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(fields=["incident", "id"], name="alert_by_incident"),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(fields=["incident", "status", "id"], name="alert_by_status"),
        ),
        migrations.AddConstraint(
            model_name="alert",
            constraint=models.UniqueConstraint(
                condition=models.Q(("latest", True)), fields=("key",), name="one_latest_firing"
            ),
        ),
        migrations.AddConstraint(
            model_name="alert",
            constraint=models.CheckConstraint(
                condition=models.Q(("status__in", ["firing", "vanished", "resolved", "moved"])),
                name="alert_status",
            ),
        ),
        migrations.AddConstraint(
            model_name="note",
            constraint=models.CheckConstraint(
                condition=models.Q(("text", ""), _negated=True), name="note_has_text"
            ),
        ),
        migrations.AddConstraint(
            model_name="service",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("status__in", ["operational", "degraded", "down", "restarting", "unknown"])
                ),
                name="service_status",
            ),
        ),
        migrations.AddConstraint(
            model_name="service",
            constraint=models.CheckConstraint(
                condition=models.Q(("name", ""), _negated=True), name="service_has_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="service",
            constraint=models.CheckConstraint(
                condition=models.Q(("restricted", False), ("owner__isnull", False), _connector="OR"),
                name="restricted_service_has_owner",
            ),
        ),
        migrations.AddIndex(
            model_name="incident",
            index=models.Index(fields=["status", "number"], name="incident_by_status"),
        ),
        migrations.AddIndex(
            model_name="incident",
            index=models.Index(fields=["severity", "number"], name="incident_by_severity"),
        ),
        migrations.AddIndex(
            model_name="incident",
            index=models.Index(fields=["service", "number"], name="incident_by_service"),
        ),
        migrations.AddIndex(
            model_name="incident",
            index=models.Index(fields=["status", "severity", "number"], name="incident_by_status_severity"),
        ),
        migrations.AddIndex(
            model_name="incident",
            index=models.Index(fields=["service", "severity", "number"], name="incident_by_service_severity"),
        ),
        migrations.AddIndex(
            model_name="incident",
            index=models.Index(fields=["service", "status", "number"], name="incident_by_service_status"),
        ),
        migrations.AddIndex(
            model_name="incident",
            index=models.Index(fields=["alert_group", "service", "status"], name="incident_by_alert_group"),
        ),
        migrations.AddIndex(
            model_name="incident",
            index=models.Index(fields=["resolved_at"], name="incident_by_resolution"),
        ),
        migrations.AddConstraint(
            model_name="incident",
            constraint=models.CheckConstraint(
                condition=models.Q(("severity__in", ["SEV1", "SEV2", "SEV3"])), name="incident_severity"
            ),
        ),
        migrations.AddConstraint(
            model_name="incident",
            constraint=models.CheckConstraint(
                condition=models.Q(("status__in", ["open", "investigating", "resolved"])),
                name="incident_status",
            ),
        ),
        migrations.AddConstraint(
            model_name="incident",
            constraint=models.CheckConstraint(
                condition=models.Q(("title", ""), _negated=True), name="incident_has_title"
            ),
        ),
        migrations.AddConstraint(
            model_name="incident",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("resolved_at__isnull", True),
                    models.Q(("resolved_at__gte", models.F("opened_at")), ("status", "resolved")),
                    _connector="OR",
                ),
                name="incident_resolved_after_opening",
            ),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(fields=["service", "time"], name="change_by_service"),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(fields=["time"], name="change_by_time"),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(fields=["service", "id"], name="change_listed_by_service"),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(fields=["kind", "id"], name="change_listed_by_kind"),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(
                django.db.models.expressions.CombinedExpression(models.F("id"), "/", models.Value(4096)),
                models.F("time"),
                models.F("id"),
                name="change_listed_by_time",
            ),
        ),
        migrations.AddConstraint(
            model_name="change",
            constraint=models.UniqueConstraint(
                condition=models.Q(("key", ""), _negated=True), fields=("service", "key"), name="change_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="shift",
            constraint=models.CheckConstraint(
                condition=models.Q(("ends_at__gt", models.F("starts_at"))), name="shift_ends_after_start"
            ),
        ),
        migrations.AddConstraint(
            model_name="shift",
            constraint=models.CheckConstraint(
                condition=models.Q(("person", ""), _negated=True), name="shift_has_person"
            ),
        ),
        migrations.AddConstraint(
            model_name="shift",
            constraint=models.CheckConstraint(
                condition=models.Q(("team__isnull", True), ("service__isnull", True), _connector="OR"),
                name="shift_has_one_scope",
            ),
        ),
    ]
