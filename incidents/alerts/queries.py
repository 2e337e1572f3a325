"""An incident's alerts. Whoever may see an incident may see them, so these take no person."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Count, F, Min, QuerySet, Window
from django.db.models.functions import RowNumber

from accounts.models import User
from incidents import queries
from incidents.alerts.models import Alert, AlertPost
from incidents.models import Incident

MAX_SHOWN = 100  # on a page, and for each incident in a list
MAX_IN_FULL = 10_000
MAX_KINDS = 8


@dataclass
class Shown:
    alerts: list[Alert] = field(default_factory=list)  # firing ones first, then the newest
    counts: dict[str, int] = field(default_factory=dict)

    @property
    def is_cut(self) -> bool:
        return sum(self.counts.values()) > len(self.alerts)


@dataclass(frozen=True)
class Kind:
    """Alerts with one name and status."""

    count: int
    started_at: datetime  # the earliest
    example: Alert


def alerts_of(incident: Incident) -> QuerySet[Alert]:
    """Its own, and those of the incidents merged into it."""
    return Alert.objects.filter(incident__in=incident.with_merged())


def _shown_in(incidents: Sequence[Incident]) -> dict[int, list[int]]:
    """For each incident whose alerts these show, the ones that show them."""
    found = {incident.number: [incident.number] for incident in incidents}
    for number, into in Incident.objects.filter(merged_into__in=incidents).values_list(
        "number", "merged_into"
    ):
        found.setdefault(number, []).append(into)
    return found


def _counts(shown_in: dict[int, list[int]]) -> defaultdict[int, dict[str, int]]:
    """By incident, then by status."""
    found: defaultdict[int, dict[str, int]] = defaultdict(lambda: dict.fromkeys(Alert.Status.values, 0))
    rows = Alert.objects.filter(incident__in=shown_in).values_list("incident", "status")
    for number, status, count in rows.annotate(Count("id")):
        for shower in shown_in[number]:
            found[shower][status] += count
    return found


def counts(incident: Incident) -> dict[str, int]:
    return _counts(_shown_in([incident]))[incident.number]


def shown(incidents: Sequence[Incident], limit: int = MAX_SHOWN) -> dict[int, Shown]:
    """In three queries, however many incidents there are."""
    shown_in = _shown_in(incidents)
    counted = _counts(shown_in)
    found = {incident.number: Shown(counts=counted[incident.number]) for incident in incidents}
    order = [F("status").asc(), F("id").desc()]
    place = Window(RowNumber(), partition_by="incident", order_by=order)
    first = Alert.objects.filter(incident__in=shown_in).annotate(place=place).filter(place__lte=limit)
    for alert in Alert.objects.filter(pk__in=first.values("pk")).order_by(*order):
        for shower in shown_in[alert.incident_id or 0]:
            if len(found[shower].alerts) < limit:
                found[shower].alerts.append(alert)
    return found


def kinds(incident: Incident) -> list[Kind]:
    """The first MAX_KINDS: firing ones, then by when they began."""
    rows = (
        alerts_of(incident)
        .values("name", "status")
        .annotate(n=Count("id"), id_=Min("id"), at=Min("started_at"))
    )
    top = list(rows.order_by("status", "at", "id_").values_list("n", "id_", "at")[:MAX_KINDS])
    examples = Alert.objects.in_bulk([id_ for _, id_, _ in top])
    return [Kind(count, started_at, examples[id_]) for count, id_, started_at in top]


def posters(incident: Incident) -> QuerySet[User]:
    """Those who added, changed or ended any of its alerts, and those who had just minted the token used."""
    return queries.posters(AlertPost.objects.filter(incident__in=incident.with_merged()))
