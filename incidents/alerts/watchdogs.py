"""A Watchdog alert always fires. When one stops arriving, other alerts may not be arriving either."""

from datetime import datetime

from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import Role, User
from audit.recording import audited, record
from core.web import live
from incidents.alerts.drafts import MAX_LABEL, masked
from incidents.alerts.models import Watchdog
from incidents.alerts.placing import key_of
from integrations.alerts.reports import Report

MAX_IN_DELIVERY = 200
# Every reader sees these, so they are labels that name a monitor, and never a service.
ORIGIN_LABELS = ("cluster", "env", "environment", "region", "prometheus")


def _announce() -> None:
    live.announce(live.BANNERS, "services")


def hear(reports: list[Report], source: str, due_at: datetime) -> None:
    for report in reports[:MAX_IN_DELIVERY]:
        key, now = key_of(source, report.fingerprint), timezone.now()
        with audited():
            watchdog = Watchdog.objects.filter(key=key).first() or Watchdog(
                key=key, heard_at=now, due_at=due_at
            )
            if report.status == "firing":
                if watchdog.due_at <= now:
                    _announce()
                watchdog.started_at, watchdog.heard_at = report.started_at, now
                watchdog.due_at, watchdog.announced = due_at, False
            elif not (report.at and watchdog.started_at and report.at < watchdog.started_at):
                watchdog.due_at = now  # Alertmanager ends it when Prometheus stops sending it
            origin = (f"{name}={report.labels[name]}" for name in ORIGIN_LABELS if name in report.labels)
            watchdog.origin = masked(", ".join(origin), MAX_LABEL)
            watchdog.save()


def quiet() -> QuerySet[Watchdog]:
    return Watchdog.objects.filter(due_at__lte=timezone.now()).order_by("heard_at")


def announce_quiet() -> None:
    if quiet().filter(announced=False).exists():
        with audited():
            quiet().update(announced=True)
            _announce()


def forget_quiet(user: User) -> None:
    """For monitors that are gone for good. One that sends its Watchdog again is watched again."""
    user.require(Role.ADMIN)
    with audited():
        for watchdog in quiet():
            record("watchdog.forgotten", actor=user.username, target=watchdog.key, origin=watchdog.origin)
            watchdog.delete()
        _announce()
