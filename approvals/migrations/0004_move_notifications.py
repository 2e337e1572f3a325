from django.db import migrations

KEPT = "state, attempts, worker, origin, due_at, started_at, check_at, kind, channel, result, error"
COPY = f"""
    INSERT INTO notifications_notification ({KEPT}, subject_type, subject_id, subject_status)
    SELECT {KEPT}, 'proposal', proposal_id, about FROM approvals_notification ORDER BY id
"""


class Migration(migrations.Migration):
    dependencies = [("approvals", "0003_names_of_services"), ("notifications", "0001_initial")]

    operations = [migrations.RunSQL(COPY, migrations.RunSQL.noop), migrations.DeleteModel("Notification")]
