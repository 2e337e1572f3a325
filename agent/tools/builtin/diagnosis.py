from typing import Annotated, Any

from django.conf import settings
from pydantic import Field

from agent.findings.permits import gatherer_for, permit
from agent.governor.request import Blocked
from agent.models import ToolState
from agent.tools.arguments import Name, Words
from agent.tools.builtin import read
from agent.tools.tool import Context, ToolError
from approvals import operations
from approvals.operations.offers import offers
from core.errors import NotFound
from diagnosis import actions
from diagnosis.report import report
from diagnosis.results import Ranking
from incidents import queries
from incidents.models import Incident

READING_SHARE = 0.6  # of the tool's time, after which it answers from what it has


@read
def rank_causes(ctx: Context, incident_id: Words | None = None, service: Words | None = None) -> Ranking:
    """Start here: an incident's likely causes, best first, with evidence. Without one, give a service."""
    found: Incident | None
    if incident_id:
        found = queries.incident(ctx.viewer, incident_id)
        origin = found.service_name
        if found.service and found.service.retired_at:
            raise NotFound(f"{found.id} is about {origin}, which is retired, so there is nothing to read.")
    elif service:
        origin = queries.service(ctx.viewer, service, neighbours=False).name
        found = queries.open_incidents(ctx.viewer).filter(service__name=origin).first()
    else:
        raise ToolError("Give an incident_id, or a service.", code="invalid")
    gatherer = gatherer_for(ctx.user, ctx.viewer, READING_SHARE * settings.AGENT_TOOL_TIMEOUT_S)
    return report(gatherer.gather(found, origin), lambda name: offers(ctx.viewer, gatherer.services[name]))


@read
def check_action(
    ctx: Context,
    action: Name,
    arguments: Annotated[dict[str, Any], Field(description="As for that write tool")],
) -> actions.Check:
    """Dry-run a write: would it be accepted, what depends on its target, did it help before?"""
    barred = None
    if action in operations.registry:
        if "reason" not in operations.named(action).Args.model_fields:
            arguments = {key: value for key, value in arguments.items() if key != "reason"}
        try:
            permit(ctx.user, ctx.viewer, ToolState.objects.in_bulk(), action, arguments)
        except Blocked as blocked:
            barred = blocked
    return actions.check(ctx.viewer, action, arguments, barred)
