"""What changed, and who is on call."""

from datetime import timedelta

from django.utils import timezone
from pydantic import BaseModel

from agent.tools.arguments import Moment, Words
from agent.tools.builtin import read
from agent.tools.tool import Context, ToolError
from incidents import queries
from incidents.changes.queries import ChangeRecord, changes
from incidents.oncall.queries import Schedule, schedule
from incidents.records import Time

MAX_CHANGES = 25
CHANGES_SINCE = timedelta(days=7)
NEVER_REPORTED = "No change was ever reported here, so this does not show that there was none."


class ChangeList(BaseModel):
    changes: list[ChangeRecord]
    since: Time
    truncated: bool
    note: str


@read
def list_changes(
    ctx: Context, service: Words | None = None, since: Moment = None, until: Moment = None
) -> ChangeList:
    """Deploys and configuration changes, newest first."""
    rows = changes(ctx.viewer)
    if service:
        rows = rows.filter(service=queries.service(ctx.viewer, service, neighbours=False, retired=True))
    until = until or timezone.now()
    since = since or until - CHANGES_SINCE
    if since > until:  # an empty list would read as "nothing changed"
        raise ToolError("`since` is after `until`, which is now unless it is given.", code="invalid")
    found = list(rows.filter(time__range=(since, until))[: MAX_CHANGES + 1])
    return ChangeList(
        changes=[ChangeRecord.of(change) for change in found[:MAX_CHANGES]],
        since=since,
        truncated=len(found) > MAX_CHANGES,
        note="" if found or rows.exists() else NEVER_REPORTED,
    )


@read
def get_oncall_schedule(ctx: Context, service: Words | None = None, at: Moment = None) -> Schedule:
    """Who is on call, now and next."""
    return schedule(ctx.viewer, service=service, at=at)
