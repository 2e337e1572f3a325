from typing import Any

from django.db import migrations


def note_names(apps: Any, schema_editor: Any) -> None:
    """So that a proposal that waits through the upgrade notices a later rename."""
    proposals = apps.get_model("approvals", "Proposal").objects
    for proposal in proposals.filter(status__in=["pending", "approved"], service__isnull=False):
        proposal.service_ids = {proposal.service.name: proposal.service_id}
        proposal.save(update_fields=["service_ids"])


class Migration(migrations.Migration):
    dependencies = [("approvals", "0002_requests_and_signatures")]

    operations = [migrations.RunPython(note_names, migrations.RunPython.noop)]
