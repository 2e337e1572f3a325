"""What Seconder's own database knows of the services: alerts, changes and other incidents."""

from collections.abc import Mapping
from datetime import datetime
from typing import TypeVar, cast

from django.db.models import Case, F, Max, Model, OuterRef, Q, QuerySet, Subquery, When
from django.db.models import Window as Over
from django.db.models.functions import RowNumber

from accounts.models import User
from diagnosis.findings import queries as findings
from diagnosis.snapshot import Seen, SeenCause, SeenChange, SeenIncident
from diagnosis.window import BASELINE, Window
from incidents import queries
from incidents.alerts.models import Alert
from incidents.changes.models import Change
from incidents.changes.queries import changes
from incidents.models import Incident

MAX_EACH = 50  # for one service
MAX_ALERTS = 5

M = TypeVar("M", bound=Model)


def cured_at(incident: Incident) -> datetime | None:
    """When the trouble ended. An incident is often closed long after its alerts have cleared."""
    cleared = None
    if incident.alert_state == Incident.AlertState.CLEARED:
        cleared = incident.alerts.aggregate(last=Max("ended_at"))["last"]
    return min((at for at in (cleared, incident.resolved_at) if at and at > incident.opened_at), default=None)


def last_cure(viewer: User, before: datetime) -> datetime | None:
    earlier = queries.incidents(viewer).filter(opened_at__range=(before - BASELINE, before))
    cures = (cured_at(each) for each in earlier.order_by("-opened_at")[:5])
    return max((at for at in cures if at and at < before), default=None)


def recorded_cause(incident: Incident) -> SeenCause | None:
    cause = None if incident.is_open else findings.recorded_cause(incident)
    return (
        SeenCause(cause.service.name if cause.service else "", str(cause), cause.author.username)
        if cause
        else None
    )


def _first_of_each(rows: QuerySet[M], service: str, order: str, most: int) -> QuerySet[M]:
    place = Over(RowNumber(), partition_by=F(service), order_by=order)
    return cast("QuerySet[M]", rows.annotate(place=place).filter(place__lte=most).order_by(order))


def add_changes(viewer: User, services: Mapping[str, Seen], window: Window) -> None:
    made = changes(viewer).filter(time__range=(window.noticed - BASELINE, window.until))
    earlier = Change.objects.filter(
        service=OuterRef("service"), kind=OuterRef("kind"), time__lt=OuterRef("time")
    )
    rows = _first_of_each(made, "service", "-time", MAX_EACH)
    replaced = Case(When(kind__iexact="scale", then=Subquery(earlier.values("version")[:1])))
    for row in rows.values_list("service__name", "kind", "version", "summary", "time", replaced):
        if row[0] in services:
            services[row[0]].changes.append(SeenChange(*row[1:]))


def add_incidents(viewer: User, services: Mapping[str, Seen], window: Window, own: Incident | None) -> None:
    others = queries.incidents(viewer).filter(opened_at__lte=window.until).exclude(pk=own.pk if own else 0)
    rows = list(_first_of_each(others.filter(service__name__in=services), "service", "-opened_at", MAX_EACH))
    causes = {each.pk: each for each in findings.recorded_causes(viewer).filter(incident__in=others)}
    for other in rows:
        ended = other.resolved_at or (None if other.is_open else other.opened_at)
        if other.opened_at > window.noticed - BASELINE:
            ended = cured_at(other) or ended
        seen = SeenIncident(
            other.id, other.title, other.summary, other.opened_at, ended, str(causes.get(other.pk, ""))
        )
        services[other.service_name].incidents.append(seen)
        at_fault = causes[other.pk].service if other.pk in causes else None
        if ended and at_fault and at_fault != other.service and at_fault.name in services:
            services[at_fault.name].incidents.append(seen)
    firing = Alert.objects.filter(
        Q(status=Alert.Status.FIRING) | Q(ended_at__gte=window.noticed),
        incident__in=others.filter(Q(resolved_at=None) | Q(resolved_at__gte=window.noticed)),
        started_at__lte=window.until,
    )
    alerts = _first_of_each(firing, "incident__service", "started_at", MAX_ALERTS)
    for service, name in alerts.values_list("incident__service__name", "name"):
        if service in services:
            services[service].alerts.append(name)
