from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import core.tracing


def fill_in_steps(apps: Any, schema_editor: Any) -> None:
    """Until now an execution was its proposal's only one, and left these to it."""
    proposals, executions = (apps.get_model("approvals", name).objects for name in ("Proposal", "Execution"))

    def its(field: str) -> models.Subquery:
        return models.Subquery(proposals.filter(pk=models.OuterRef("proposal")).values(field))

    executions.update(action=its("action"), service=its("service"))
    begun = executions.filter(~models.Q(effect="") | models.Q(proposal__status="running"))
    begun.update(status=its("status"), outcome=its("outcome"), output=its("output"))
    executions.filter(effect__in=["ran", "helped"]).update(acted=True)
    helped = proposals.filter(pk__in=executions.filter(effect="helped").values("proposal"))
    helped.update(effect="helped", effect_detail="The service was unwell before the run, and well after it.")
    schema_editor.connection.check_constraints()  # PostgreSQL alters no table that has checks pending


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0004_move_notifications"),
        ("incidents", "0008_changes_by_proposal"),
    ]

    operations = [
        migrations.CreateModel(
            name="Watch",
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
                ("anomalies", models.JSONField(null=True)),
                ("last_alert", models.BigIntegerField(default=0)),
                ("before", models.JSONField(null=True)),
                ("after", models.JSONField(default=list)),
                ("ran_until", models.DateTimeField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="execution",
            name="acted",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="execution",
            name="action",
            field=models.CharField(default="", max_length=64),
        ),
        migrations.AddField(
            model_name="execution",
            name="carried",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="execution",
            name="outcome",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="execution",
            name="output",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="execution",
            name="service",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="incidents.service",
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="status",
            field=models.CharField(
                blank=True,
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
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="step",
            field=models.PositiveSmallIntegerField(default=1),
        ),
        migrations.AddField(
            model_name="proposal",
            name="effect",
            field=models.CharField(
                blank=True,
                choices=[
                    ("helped", "Helped"),
                    ("no_change", "No Change"),
                    ("worse", "Worse"),
                    ("unclear", "Unclear"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="proposal",
            name="effect_detail",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="proposal",
            name="stopped",
            field=models.TextField(blank=True),
        ),
        migrations.AlterField(
            model_name="execution",
            name="proposal",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="executions",
                to="approvals.proposal",
            ),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(fields=["service", "action", "id"], name="execution_by_service"),
        ),
        migrations.AddConstraint(
            model_name="execution",
            constraint=models.UniqueConstraint(fields=("proposal", "step"), name="one_execution_a_step"),
        ),
        migrations.AddField(
            model_name="watch",
            name="proposal",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.PROTECT, related_name="watch", to="approvals.proposal"
            ),
        ),
        migrations.AddField(
            model_name="watch",
            name="way_back",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="approvals.proposal",
            ),
        ),
        migrations.AddIndex(
            model_name="watch",
            index=models.Index(fields=["state", "check_at"], name="watch_sweep"),
        ),
        migrations.RunPython(fill_in_steps, migrations.RunPython.noop),
        migrations.RemoveField(model_name="execution", name="effect"),
    ]
