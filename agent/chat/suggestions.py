"""Questions for an empty chat. Each is about something that the user can see, and that has data."""

from django.db.models import Case, Q, When

from accounts.models import User
from incidents import queries
from incidents.changes.queries import changes
from incidents.models import UNSETTLED, Incident, Service
from incidents.oncall.models import Shift

MAX_SUGGESTED = 5


def _about(user: User, service: Service) -> list[str]:
    if service.retired_at:
        return []
    settings = service.settings
    answerable = {
        f"Summarize the logs of {service}": bool(settings.logs),
        f"What changed for {service}?": changes(user).filter(service=service).exists(),
        f"Show the metrics of {service}": bool(settings.metrics),
        f"What would a restart of {service} affect?": bool(settings.restart),
        f"Who is on call for {service}?": Shift.objects.exists(),
        f"What is the status of {service}?": True,
    }
    return [question for question, has_data in answerable.items() if has_data]


def _longest_unwell(user: User) -> Service | None:
    """If all are well, the first by name."""
    unwell_since = Case(When(Q(status__in=UNSETTLED) | Q(alerting=True), then="status_since"))
    return queries.services(user).order_by(unwell_since.asc(nulls_last=True), "name").first()


def in_general(user: User) -> list[str]:
    incident = queries.ongoing(user).first()
    service = (incident and incident.service) or _longest_unwell(user)
    if not (incident or service):
        return ["What can you do?"]
    questions = ["What is broken?"]
    if incident:
        questions.append(f"Investigate {incident.id}")
    elif service and service.condition in UNSETTLED:
        questions.append(f"Investigate {service}")
    return (questions + (_about(user, service) if service else []))[:MAX_SUGGESTED]


def for_incident(user: User, incident: Incident) -> list[str]:
    questions = [f"What caused {incident.id}?"]
    if incident.service:
        questions += _about(user, incident.service)[: MAX_SUGGESTED - 2]
    return [*questions, f"Can we close {incident.id}?"] if incident.is_open else questions
