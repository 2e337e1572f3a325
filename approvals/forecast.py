"""Questions about a write that change nothing, for callers that must have no way to run one."""

from dataclasses import dataclass, field, replace
from typing import Any

from accounts.models import User
from approvals import blockers, proposing, queries, rules
from approvals.models import Proposal, Requester, Status
from approvals.review import briefing
from core.errors import Refusal
from incidents.models import Service
from integrations.executors import restarts
from integrations.restart import Restart


@dataclass(frozen=True)
class Forecast:
    """What proposing would meet. When the request itself is at fault, only `refusal` is set."""

    refusal: Refusal | None = None  # None: it would be accepted as a proposal
    title: str = ""
    how: str = ""
    service: Service | None = None
    joins: Proposal | None = None  # the same request, already pending
    quorum: int = 0
    obstacles: list[str] = field(default_factory=list)  # what would hold up its signature
    dependents: list[Service] = field(default_factory=list)  # the nearest first
    record: briefing.TrackRecord | None = None


def executor(restart: Restart) -> str:
    return restarts.check(restart)


def forecast(user: User, action: str, arguments: Any) -> Forecast:
    """From records alone, as this person may see them: nothing is written, and nothing outside is asked."""
    try:
        draft = proposing.draft(action, proposing.outline(user, action, arguments))
    except Refusal as refusal:
        return Forecast(refusal)
    pending = queries.proposals(user).filter(request_key=draft.request_key, status=Status.PENDING).first()
    tally = rules.tally(pending or draft)
    tally = replace(tally, requests=[*tally.requests, Requester(user=user)])
    conflict = blockers.lock_conflict(draft)
    obstacles = [] if conflict else [blockers.blocker(draft), tally.shortage()]
    return Forecast(
        refusal=conflict,
        title=draft.title,
        how=draft.how,
        service=draft.service,
        joins=pending,
        quorum=tally.rules.quorum,
        obstacles=[str(one) for one in obstacles if one],
        dependents=briefing.dependents(user, draft.service) if draft.service else [],
        record=briefing.track_record(user, draft),
    )
