from django.db.models import Q
from django.utils import timezone
from pydantic import BaseModel

from agent.tools.arguments import Words
from agent.tools.builtin import read
from agent.tools.tool import Context
from approvals import queries as approvals
from approvals.models import Proposal, Status
from approvals.review import inbox
from incidents import queries
from incidents.records import Time

MAX_PROPOSALS = 20
WAITING = (Status.PENDING, Status.UNKNOWN)


class ProposalLine(BaseModel):
    """Without reasons, rationales and output, which are on its page."""

    number: int
    title: str
    actions: list[str]
    status: str
    effect: str | None
    asked_by: str
    signed_by: list[str]
    refused_by: list[str]
    yours_to_decide: bool
    created_at: Time
    ended_at: Time | None


class ProposalList(BaseModel):
    proposals: list[ProposalLine]
    truncated: bool


def _line(proposal: Proposal, may: list[str]) -> ProposalLine:
    decisions = proposal.decisions.all()
    return ProposalLine(
        number=proposal.pk,
        title=proposal.title,
        actions=[step.action for step in proposal.steps],
        status=proposal.status,
        effect=proposal.effect or None,
        asked_by=proposal.requested_by.username,
        signed_by=[one.user.username for one in decisions if one.approved],
        refused_by=[one.user.username for one in decisions if not one.approved],
        yours_to_decide=bool({"approve", "settle"}.intersection(may)),
        created_at=proposal.created_at,
        ended_at=proposal.ended_at,
    )


@read
def list_proposals(
    ctx: Context, service: Words | None = None, incident_id: Words | None = None
) -> ProposalList:
    """What waits, and what ran, with its effect."""
    rows = approvals.listed(ctx.viewer).prefetch_related("decisions__user")
    if service:
        rows = rows.filter(service=queries.service(ctx.viewer, service, neighbours=False, retired=True))
    if incident_id:
        incident = queries.incident(ctx.viewer, incident_id)
        near = [incident.service, *incident.service.depends_on.all()] if incident.service else []
        during = (incident.opened_at, incident.resolved_at or timezone.now())
        rows = rows.filter(Q(incident=incident) | Q(service__in=near, created_at__range=during))
    waiting = list(rows.filter(status__in=WAITING)[: MAX_PROPOSALS + 1])
    others = list(rows.exclude(status__in=WAITING)[: MAX_PROPOSALS + 1])
    may = inbox.judged(ctx.user, waiting)
    return ProposalList(
        proposals=[_line(one, may.get(one, [])) for one in waiting[:MAX_PROPOSALS] + others[:MAX_PROPOSALS]],
        truncated=max(len(waiting), len(others)) > MAX_PROPOSALS,
    )
