"""A SEV1 or SEV2 that nobody acknowledges goes to the next on the rota, and then to the team.

The time of the next step is on the incident, and a step commits with its notification. So a restart neither
loses a step nor repeats one.
"""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from audit.recording import SCHEDULER, audited, record
from core.web import live
from incidents.models import UNRESOLVED, Incident
from incidents.oncall.queries import to_page
from incidents.response import notifying
from integrations.errors import IntegrationError
from notifications import channels
from notifications.subjects import Audience, has_channels


def _next_step() -> datetime:
    return timezone.now() + timedelta(seconds=settings.ESCALATE_AFTER_S)


def start(incident: Incident) -> None:
    """Sets the first step on an incident that is about to be saved, unless its escalation has begun already."""
    is_due = incident.severity in notifying.PAGED and not (incident.acknowledged_at or incident.escalations)
    if is_due and settings.ESCALATE_AFTER_S and has_channels():
        incident.escalate_at = incident.escalate_at or _next_step()


def _due() -> QuerySet[Incident]:
    """While its alerts are clear, an incident wakes nobody."""
    return Incident.objects.filter(
        escalate_at__lte=timezone.now(), status__in=UNRESOLVED, severity__in=notifying.PAGED, merged_into=None
    ).exclude(alert_state=Incident.AlertState.CLEARED)


def _step(incident: Incident, known: list[channels.Channel]) -> None:
    following = [] if incident.escalations else to_page(incident.service)[1]
    audience = Audience([], people=notifying.names(following), only_people=True)
    to_next = any(channel.hears(notifying.ESCALATION, audience) for channel in known)
    incident.escalations += 1
    incident.escalate_at = _next_step() if to_next else None
    incident.save(update_fields=["escalations", "escalate_at"])
    whom = "the next on the rota" if to_next else "the team"
    record("incident.escalated", actor=SCHEDULER, **incident.audit_columns, to=whom)
    notifying.tell(notifying.TO_NEXT if to_next else notifying.TO_TEAM, incident)
    live.announce(incident.topic)


def escalate_due() -> None:
    if not (numbers := list(_due().order_by("severity", "number").values_list("number", flat=True))):
        return
    try:
        known = channels.load()
    except IntegrationError:  # the notification is tried again until the file is mended
        known = []
    for number in numbers:
        with audited():
            if incident := _due().filter(number=number).first():
                _step(incident, known)
