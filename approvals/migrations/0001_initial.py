import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import core.tracing


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("incidents", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Freeze",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reason", models.TextField()),
                ("set_by", models.CharField(max_length=150)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "service",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="incidents.service",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Proposal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("action", models.CharField(max_length=64)),
                ("arguments", models.JSONField()),
                ("title", models.CharField(max_length=300)),
                ("target", models.CharField(max_length=300)),
                ("how", models.TextField()),
                ("facts", models.JSONField()),
                ("evidence", models.JSONField()),
                ("reason", models.TextField(blank=True)),
                ("author", models.CharField(blank=True, max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField()),
                ("digest", models.CharField(max_length=64)),
                ("request_key", models.CharField(max_length=64)),
                ("lock_key", models.CharField(max_length=300)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("approved", "Approved"),
                            ("running", "Running"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("unknown", "Unknown"),
                            ("rejected", "Rejected"),
                            ("expired", "Expired"),
                            ("stale", "Stale"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("outcome", models.TextField(blank=True)),
                ("output", models.TextField(blank=True)),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "incident",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="proposals",
                        to="incidents.incident",
                    ),
                ),
                (
                    "requested_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "service",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="proposals",
                        to="incidents.service",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Notification",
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
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("proposal", "Proposal"),
                            ("reminder", "Reminder"),
                            ("escalation", "Escalation"),
                            ("outcome", "Outcome"),
                            ("break_glass", "Break Glass"),
                        ],
                        max_length=12,
                    ),
                ),
                ("channel", models.CharField(blank=True, max_length=150)),
                (
                    "result",
                    models.CharField(
                        blank=True,
                        choices=[("sent", "Sent"), ("failed", "Failed"), ("obsolete", "Obsolete")],
                        max_length=10,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                (
                    "proposal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="notifications",
                        to="approvals.proposal",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Execution",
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
                ("before", models.JSONField()),
                ("limit_s", models.FloatField()),
                (
                    "effect",
                    models.CharField(
                        blank=True,
                        choices=[("none", "None"), ("ran", "Ran"), ("helped", "Helped")],
                        max_length=10,
                    ),
                ),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "proposal",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="execution",
                        to="approvals.proposal",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("approved", models.BooleanField()),
                ("self_approval", models.BooleanField(default=False)),
                ("rationale", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("break_glass", models.BooleanField(default=False)),
                ("review", models.TextField(blank=True)),
                (
                    "reviewed_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "proposal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="decisions",
                        to="approvals.proposal",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Requester",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("conversation", models.CharField(blank=True, max_length=36)),
                ("invocation", models.CharField(blank=True, max_length=100)),
                ("withdrawn", models.BooleanField(default=False)),
                (
                    "proposal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="requesters",
                        to="approvals.proposal",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(fields=["status", "id"], name="proposal_by_status"),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(fields=["service", "id"], name="proposal_by_service"),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(fields=["service", "status", "id"], name="proposal_by_service_status"),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(fields=["request_key", "id"], name="proposal_by_request"),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(fields=["created_at"], name="proposal_by_time"),
        ),
        migrations.AddConstraint(
            model_name="proposal",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "status__in",
                        [
                            "pending",
                            "approved",
                            "running",
                            "succeeded",
                            "failed",
                            "unknown",
                            "rejected",
                            "expired",
                            "stale",
                            "withdrawn",
                        ],
                    )
                ),
                name="proposal_status",
            ),
        ),
        migrations.AddConstraint(
            model_name="proposal",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "pending")),
                fields=("request_key",),
                name="one_pending_proposal",
            ),
        ),
        migrations.AddConstraint(
            model_name="proposal",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status__in", ["approved", "running", "unknown"])),
                fields=("lock_key",),
                name="one_execution_at_a_time",
            ),
        ),
        migrations.AddIndex(
            model_name="notification",
            index=models.Index(fields=["state", "check_at"], name="notification_sweep"),
        ),
        migrations.AddIndex(
            model_name="notification",
            index=models.Index(fields=["result", "started_at"], name="notification_by_result"),
        ),
        migrations.AddConstraint(
            model_name="notification",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "running"), models.Q(("channel", ""), _negated=True)),
                fields=("channel",),
                name="one_send_per_channel",
            ),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(fields=["state", "check_at"], name="execution_sweep"),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(
                condition=models.Q(("break_glass", True)),
                fields=["reviewed_by", "proposal"],
                name="by_break_glass",
            ),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.UniqueConstraint(
                fields=("proposal", "user", "approved"), name="one_signature_each"
            ),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.CheckConstraint(
                condition=models.Q(("rationale", ""), _negated=True), name="decision_has_rationale"
            ),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.CheckConstraint(
                condition=models.Q(("reviewed_by", models.F("user")), _negated=True),
                name="reviewed_by_another",
            ),
        ),
        migrations.AddConstraint(
            model_name="requester",
            constraint=models.UniqueConstraint(fields=("proposal", "user"), name="one_request_each"),
        ),
    ]
