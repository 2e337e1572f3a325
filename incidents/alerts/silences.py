"""Alerts that their monitor stopped sending. Alertmanager tells a webhook nothing of a silenced or inhibited
alert, not even its end, so none of this ever counts as a recovery."""

import logging
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from audit.recording import audited
from core.web import live
from incidents.alerts import grouping
from incidents.alerts.drafts import CHUNK_ALERTS
from incidents.alerts.models import Alert
from incidents.alerts.placing import key_of
from incidents.models import UNRESOLVED, Incident
from integrations.alerts import alertmanager_api
from integrations.errors import IntegrationError

logger = logging.getLogger(__name__)

POLL_EVERY_S = 10
VOUCHED_FOR = timedelta(minutes=10)  # how long an alert that Alertmanager lists needs no repeat
FIRING, SILENCED, VANISHED = Alert.Status.FIRING, Alert.Status.SILENCED, Alert.Status.VANISHED


def _chunks(ids: list[int]) -> Iterable[list[int]]:
    return (ids[start : start + CHUNK_ALERTS] for start in range(0, len(ids), CHUNK_ALERTS))


def _mark(among: QuerySet[Alert], ids: list[int], status: str) -> None:
    """Those that are still in `among` once the lock is held, since a delivery may have come meanwhile."""
    for chunk in _chunks(ids):
        with audited():
            alerts = among.filter(pk__in=chunk)
            for incident in Incident.objects.filter(pk__in=alerts.values("incident")):
                ended_at = None if status == FIRING else incident.resolved_at or timezone.now()
                alerts.filter(incident=incident).update(status=status, ended_at=ended_at)
                if not incident.alerts.filter(status=FIRING).exists():
                    incident.unsent_alerts = {}  # what was cut from its deliveries has stopped coming too
                grouping.review(incident, actor="system:alerts")
            live.announce("services")


def expire_unheard() -> None:
    overdue = Alert.objects.filter(due_at__lte=timezone.now(), status__in=[FIRING, SILENCED])
    _mark(overdue, list(overdue.values_list("pk", flat=True)), VANISHED)


class Poll:
    """Asks Alertmanager, if its address is set, what became of the alerts of open incidents."""

    def __init__(self) -> None:
        self.failing = False

    def run(self) -> None:
        unended = Alert.objects.filter(
            source="alertmanager", due_at__isnull=False, incident__status__in=UNRESOLVED
        )
        if not alertmanager_api.is_configured():
            return
        if not (ours := list(unended.values_list("pk", "key", "status", "due_at"))):
            return
        try:
            listed = alertmanager_api.suppressed_by_fingerprint()
        except IntegrationError as error:
            if not self.failing:
                logger.warning("Silences cannot be read: %s", error)
            self.failing = True
            return
        self.failing = False
        theirs = {key_of("alertmanager", name): SILENCED if held else FIRING for name, held in listed.items()}
        _vouch(unended, [(pk, due_at) for pk, key, _, due_at in ours if key in theirs])
        # One that fires here and is not listed may be another Alertmanager's, or its end may be on its way.
        news = [(pk, old, theirs.get(key, VANISHED if old == SILENCED else old)) for pk, key, old, _ in ours]
        for status in (FIRING, SILENCED, VANISHED):
            _mark(unended, [pk for pk, old, new in news if old != new == status], status)


def _vouch(among: QuerySet[Alert], listed: list[tuple[int, datetime | None]]) -> None:
    now = timezone.now()
    for chunk in _chunks([pk for pk, due_at in listed if due_at and due_at < now + VOUCHED_FOR / 2]):
        with audited():
            among.filter(pk__in=chunk).update(due_at=now + VOUCHED_FOR)
