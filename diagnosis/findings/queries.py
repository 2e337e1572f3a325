"""Findings and recorded causes, as one person may see them."""

from django.db.models import Max, QuerySet

from accounts.models import User
from diagnosis.models import Finding, RecordedCause
from incidents import queries as incidents
from incidents import readers
from incidents.models import UNRESOLVED, Incident, Service


def current(incident: Incident) -> Finding | None:
    """For every reader of the incident. None too if it names a service that has since been restricted."""
    found = incident.findings.select_related("service").first()
    return found if found and not _gives_away(incident, found.ranking) else None


def earlier(incident: Incident) -> list[Finding]:
    hidden = readers.hidden_from_some(incident.service)
    return [each for each in incident.findings.all()[1:] if not incidents.spoken_of(hidden, str(each))]


def recorded_cause(incident: Incident) -> RecordedCause | None:
    found = RecordedCause.objects.filter(incident=incident).select_related("service", "author").first()
    return found if found and not _gives_away(incident, str(found)) else None


def recorded_causes(user: User) -> QuerySet[RecordedCause]:
    seen = RecordedCause.objects.filter(
        incidents.visible_to(user, "incident__service__"), incidents.visible_to(user)
    )
    return seen.select_related("service")


def with_the_same_cause(user: User, incident: Incident) -> list[Incident]:
    """The other open incidents whose current finding is sure of the same service."""
    own = current(incident)
    if not own or own.thin or not own.service or not incident.is_open:
        return []
    others = incidents.incidents(user).filter(status__in=UNRESOLVED).exclude(pk=incident.pk)
    latest = others.annotate(finding=Max("findings")).values("finding")
    same = Finding.objects.filter(pk__in=latest, service=own.service, thin=False)
    return list(others.filter(pk__in=same.values("incident")).order_by("number"))


def possible_causes(user: User, incident: Incident) -> QuerySet[Service]:
    return incidents.services(user).exclude(name__in=readers.hidden_from_some(incident.service))


def _gives_away(incident: Incident, value: object) -> bool:
    return bool(incidents.spoken_of(readers.hidden_from_some(incident.service), value))
