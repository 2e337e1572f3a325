"""For whoever takes over: what opened, changed and ran since a given time, and what still waits."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from accounts.models import User
from approvals import queries as approvals
from approvals.models import RAN
from approvals.review import inbox
from incidents import queries
from incidents.changes.queries import changes
from incidents.response import afterwards

MAX_ROWS = 50


@dataclass(frozen=True)
class Section:
    rows: list[Any]
    is_cut: bool


def _first(rows: QuerySet[Any]) -> Section:
    found = list(rows[: MAX_ROWS + 1])
    return Section(found[:MAX_ROWS], len(found) > MAX_ROWS)


def build(user: User, since: datetime) -> dict[str, Section]:
    incidents, waiting = queries.incidents(user), _first(approvals.waiting(user))
    inbox.judged(user, waiting.rows)  # for their signatures so far
    return {
        "open": _first(queries.ongoing(user)),
        "waiting": waiting,
        "follow_ups": _first(afterwards.follow_ups(user).filter(done_at=None).order_by("-id")),
        "opened": _first(incidents.filter(opened_at__gte=since, undated=False)),
        "resolved": _first(
            incidents.filter(resolved_at__gte=since, merged_into=None).order_by("-resolved_at")
        ),
        "changes": _first(changes(user).filter(time__gte=since)),
        "ran": _first(approvals.listed(user).filter(status__in=RAN, ended_at__gte=since)),
    }
