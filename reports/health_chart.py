"""The health of an incident's service and its neighbours over time, from the audit log."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from django.db.models import Q, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from accounts.models import User
from audit.models import Entry
from diagnosis.window import span
from incidents import queries
from incidents.alerts.models import Alert
from incidents.models import FAILING, Incident, Service
from reports.timeline import end_of

MAX_LANES = 8
MAX_CHANGES = 200
WIDTH = 1000
_RESTART_ENDINGS = ["proposal.stale", "action.succeeded", "action.failed", "action.unknown"]
_EVENTS = ["service.created", "service.status_changed", "proposal.approved", *_RESTART_ENDINGS]

Change = tuple[datetime, str]  # when, and to what status; "" when the log does not say


@dataclass(frozen=True)
class Stretch:
    status: str
    x: int
    width: int


@dataclass(frozen=True)
class Chart:
    before: str  # how far it reaches from the incident's opening
    after: str
    opened_x: int
    lanes: dict[Service, list[Stretch]]


def period(incident: Incident) -> tuple[datetime, datetime]:
    until = min(end_of(incident) + queries.LEAD_TIME, timezone.now())
    return min(incident.opened_at, until) - queries.LEAD_TIME, until


def _statuses(service: Service, since: datetime) -> Iterator[Change]:
    if service.status_since <= since:
        yield since, service.status
        return
    first = Entry.objects.filter(time__gte=since).order_by("time").values("seq")[:1]
    entries = Entry.objects.filter(service__in=service.names, seq__gte=first, event__in=_EVENTS)
    rows = list(entries.order_by("seq")[:MAX_CHANGES])
    # A signature or an outcome is about the service's status only if its action is a restart.
    changes = [
        row for row in rows if "after" in row.data and row.data.get("action") in (None, "restart_service")
    ]
    if changes and changes[0].event != "service.created":
        restarting = changes[0].event in _RESTART_ENDINGS
        yield since, Service.Status.RESTARTING if restarting else changes[0].data["before"]["status"]
    yield from ((row.time, row.data["after"]["status"]) for row in changes)
    if len(rows) == MAX_CHANGES:
        yield rows[-1].time, ""
    yield service.status_since, service.status


def _conditions(service: Service, since: datetime, until: datetime) -> Iterator[Change]:
    """Its statuses, with `failing` in place of a good or unknown one while a critical alert fired."""
    critical = Alert.objects.filter(incident__service=service, severity="SEV1", started_at__lt=until)
    unended = Q(ended_at=None, status__in=[Alert.Status.FIRING, Alert.Status.MOVED])
    rows = critical.filter(unended | Q(ended_at__gt=since)).annotate(
        end=Coalesce("ended_at", "incident__resolved_at", Value(until))
    )
    rows = rows.filter(end__gt=since).order_by("started_at")
    spans = list(rows.values_list("started_at", "end").distinct()[:MAX_CHANGES])
    edges = [(max(edge, since), None) for both in spans for edge in both]
    status = ""
    for time, new in sorted([*_statuses(service, since), *edges], key=lambda change: change[0]):
        status = status if new is None else new
        fires = any(start <= time < end for start, end in spans)
        yield time, FAILING if fires and status in ("operational", "unknown", "") else status


def chart(user: User, incident: Incident) -> Chart | None:
    """None when nothing is on record for that time, as for an imported incident."""
    if not (own := incident.service_id) or incident.opened_at >= timezone.now():
        return None
    since, until = period(incident)
    near = queries.services(user).filter(Q(pk=own) | Q(dependents=own) | Q(depends_on=own)).distinct()
    services = sorted(near, key=lambda one: (one.pk != own, queries.WORST_FIRST.index(one.condition)))
    changes = {
        service: [change for change in _conditions(service, since, until) if change[0] < until]
        for service in services[:MAX_LANES]
    }
    if not any(changes.values()):
        return None
    since = min(incident.opened_at, *(time for some in changes.values() for time, _ in some))

    def x(time: datetime) -> int:
        return round(WIDTH * min(max((time - since) / (until - since), 0), 1))

    def stretches(some: list[Change]) -> list[Stretch]:
        switches = [new for old, new in pairwise([(since, ""), *some]) if new[1] != old[1]]
        return [
            Stretch(status, x(start), max(x(end) - x(start), 2))
            for (start, status), (end, _) in pairwise([*switches, (until, "")])
            if status
        ]

    opened = incident.opened_at
    lanes = {service: stretches(some) for service, some in changes.items()}
    return Chart(span(opened - since), span(until - opened), x(opened), lanes)
