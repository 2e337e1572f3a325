"""Questions about a write that change nothing, for callers that must have no way to run one."""

from dataclasses import dataclass, field, replace
from typing import Any

from accounts.models import User
from approvals import blockers, proposing, queries, rules
from approvals.models import Proposal, Requester, Status
from approvals.review import briefing, cautions
from core.errors import Refusal
from incidents.models import Service
from integrations.actions import Action
from integrations.executors import service_actions


@dataclass(frozen=True)
class Forecast:
    """What proposing would meet. When the request itself is at fault, only `refusal` is set."""

    refusal: Refusal | None = None  # None: it would be accepted as a proposal
    title: str = ""
    how: str = ""
    steps: list[str] = field(default_factory=list)  # their titles
    service: Service | None = None
    joins: Proposal | None = None  # the same request, already pending
    quorum: int = 0
    obstacles: list[str] = field(default_factory=list)  # what would hold up its signature
    dependents: list[Service] = field(default_factory=list)  # the nearest first
    record: briefing.TrackRecord | None = None  # of a plan, its first step's
    cautions: list[str] = field(default_factory=list)  # reasons to think that it would not help


def executor(action: Action) -> str:
    return service_actions.check(action)


def forecast(user: User, action: str, arguments: Any) -> Forecast:
    """As this person may see things. Nothing is written, and only a workload's cluster is asked."""
    try:
        planned = proposing.outline(user, action, arguments, proposing.look(user, action, arguments))
    except Refusal as refusal:
        return Forecast(refusal)
    draft = proposing.draft(action, planned)
    pending = queries.proposals(user).filter(request_key=draft.request_key, status=Status.PENDING).first()
    tally = rules.tally(pending or draft)
    tally = replace(tally, requests=[*tally.requests, Requester(user=user)])
    conflict = blockers.lock_conflict(draft)
    obstacles = [] if conflict else [blockers.blocker(draft), tally.shortage()]
    return Forecast(
        refusal=conflict,
        title=draft.title,
        how=draft.how,
        steps=[step.title for step in draft.steps],
        service=draft.service,
        joins=pending,
        quorum=tally.rules.quorum,
        obstacles=[str(one) for one in obstacles if one],
        dependents=briefing.dependents(user, draft.service) if draft.service else [],
        record=briefing.track_record(user, draft.steps[0]),
        cautions=[*planned.cautions, *cautions.against(user, draft)],
    )
