"""An incident's alerts. Whoever may see an incident may see them, so these take no person."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Count, F, Min, QuerySet, Window
from django.db.models.functions import RowNumber

from accounts.models import User
from incidents import queries
from incidents.alerts.models import Alert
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


def counts(incidents: Sequence[Incident]) -> defaultdict[int, dict[str, int]]:
    """By incident, then by status."""
    found: defaultdict[int, dict[str, int]] = defaultdict(lambda: dict.fromkeys(Alert.Status.values, 0))
    rows = Alert.objects.filter(incident__in=incidents).values_list("incident", "status")
    for number, status, count in rows.annotate(Count("id")):
        found[number][status] = count
    return found


def shown(incidents: Sequence[Incident], limit: int = MAX_SHOWN) -> dict[int, Shown]:
    """In two queries, however many incidents there are."""
    counted = counts(incidents)
    found = {incident.number: Shown(counts=counted[incident.number]) for incident in incidents}
    order = [F("status").asc(), F("id").desc()]
    place = Window(RowNumber(), partition_by="incident", order_by=order)
    first = Alert.objects.filter(incident__in=incidents).annotate(place=place).filter(place__lte=limit)
    for alert in Alert.objects.filter(pk__in=first.values("pk")).order_by(*order):
        found[alert.incident_id or 0].alerts.append(alert)
    return found


def kinds(incident: Incident) -> list[Kind]:
    """The first MAX_KINDS: firing ones, then by when they began."""
    rows = incident.alerts.values("name", "status").annotate(
        n=Count("id"), id_=Min("id"), at=Min("started_at")
    )
    top = list(rows.order_by("status", "at", "id_").values_list("n", "id_", "at")[:MAX_KINDS])
    examples = Alert.objects.in_bulk([id_ for _, id_, _ in top])
    return [Kind(count, started_at, examples[id_]) for count, id_, started_at in top]


def posters(incident: Incident) -> QuerySet[User]:
    """Those who added, changed or ended any of its alerts, and those who had just minted the token used."""
    return queries.posters(incident.alert_posts.all())
