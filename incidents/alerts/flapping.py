"""An alert that keeps firing and clearing. Its incident is marked once, and is quiet until the alert settles."""

from datetime import timedelta

from django.utils import timezone

from audit.recording import SCHEDULER, audited
from incidents import actions, signals
from incidents.alerts.models import Alert
from incidents.models import Incident

WINDOW = timedelta(minutes=30)


def follows_closely(alert: Alert, last: Alert) -> bool:
    return alert.started_at - (last.ended_at or last.started_at) <= WINDOW


def mark(incident: Incident, alert: Alert, *, actor: str) -> None:
    """With each firing of a flapping alert. Inside `audited()`."""
    for one in Incident.objects.filter(pk__in=[incident.pk, incident.merged_into_id]):
        if not one.flapping_until:
            actions.log("incident.flapping", one, actor=actor, alert=alert.name)
        one.flapping_until = timezone.now() + WINDOW
        one.save(update_fields=["flapping_until"])


def settle() -> None:
    settled = Incident.objects.filter(flapping_until__lte=timezone.now())
    for number in list(settled.values_list("number", flat=True)):
        with audited():
            if incident := settled.filter(number=number).first():
                incident.flapping_until = None
                incident.save(update_fields=["flapping_until"])
                actions.log("incident.settled", incident, actor=SCHEDULER, alert_state=incident.alert_state)
                signals.alerts_changed.send(Incident, incident=incident)
