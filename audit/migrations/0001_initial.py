import django.db.models.expressions
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="AttemptWindow",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("event", models.CharField(max_length=60)),
                ("actor", models.CharField(max_length=150)),
                ("kind", models.CharField(max_length=150)),
                ("since", models.DateTimeField()),
                ("recorded", models.PositiveIntegerField(default=0)),
                ("counted", models.PositiveBigIntegerField(default=0)),
                ("targets", models.JSONField(default=dict)),
                ("addresses", models.JSONField(default=dict)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("event", "actor", "kind"), name="one_window_each")
                ],
            },
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("seq", models.BigIntegerField(primary_key=True, serialize=False)),
                ("time", models.DateTimeField()),
                ("event", models.CharField(max_length=60)),
                ("actor", models.CharField(max_length=150)),
                ("target", models.CharField(max_length=300)),
                ("service", models.CharField(blank=True, max_length=100)),
                ("incident", models.CharField(blank=True, max_length=30)),
                ("proposal", models.BigIntegerField(null=True)),
                ("data_json", models.TextField(db_column="data")),
                ("previous_hash", models.CharField(max_length=64)),
                ("hash", models.CharField(max_length=64)),
            ],
            options={
                "verbose_name_plural": "entries",
                "indexes": [
                    models.Index(
                        django.db.models.expressions.CombinedExpression(
                            models.F("seq"), "/", models.Value(4096)
                        ),
                        models.F("time"),
                        models.F("seq"),
                        name="audit_by_time",
                    ),
                    models.Index(fields=["event", "seq"], name="audit_by_event"),
                    models.Index(fields=["actor", "seq"], name="audit_by_actor"),
                    models.Index(fields=["service", "seq"], name="audit_by_service"),
                    models.Index(fields=["target", "seq"], name="audit_by_target"),
                    models.Index(fields=["incident", "seq"], name="audit_by_incident"),
                    models.Index(fields=["proposal", "seq"], name="audit_by_proposal"),
                    models.Index(fields=["actor", "event", "seq"], name="audit_by_actor_event"),
                    models.Index(fields=["service", "event", "seq"], name="audit_by_service_event"),
                    models.Index(fields=["service", "actor", "seq"], name="audit_by_service_actor"),
                ],
            },
        ),
    ]
