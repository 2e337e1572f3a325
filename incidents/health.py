"""Keeps each service's status in step with its health check, and raises an alert when that keeps failing."""

import time
from datetime import datetime, timedelta
from functools import partial
from threading import Thread
from typing import Any

from django.utils import timezone

from audit.recording import audited, record
from core import pool
from core.jobs.periodic import PeriodicTask
from core.text import storable
from core.web import live
from incidents.alerts import health_checks
from incidents.models import FLAPPING_TURNS, Service
from integrations.health import Health, probe
from masking import mask_secrets

FAILURES = 3  # in a row, for an alert
SETTLED_AFTER = timedelta(minutes=5)  # a change of status sooner than this after the last is a turn
# The longest wait for one check before the next is started, so that hundreds do not start at once.
STAGGER_S = 0.01


def ask(service: Service) -> Health | None:
    """Runs the service's health check. None if it is retired or has none."""
    check = service.settings.health
    if service.retired_at or not check:
        return None
    pool.release()
    return probe(check)


def _shown(detail: str) -> str:
    return mask_secrets(storable(detail))


def set_status(service: Service, status: str, detail: str, *, turns: int = 0) -> None:
    """The caller must record the change in the same transaction."""
    service.status, service.turns = status, turns
    service.status_detail = _shown(detail)
    service.status_since = timezone.now()
    service.save(update_fields=["status", "status_detail", "status_since", "turns"])
    live.announce("services")


def _record(event: str, service: Service, **data: Any) -> None:
    record(event, actor=health_checks.ACTOR, target=service.name, service=service.name, **data)


def note(service: Service, health: Health | None) -> None:
    """Records what a probe found, unless something newer was recorded while it ran.

    While the status is flapping, the audit log gets none of its changes. It gets where they ended.
    """
    # A restart reports its own outcome, and is expected to fail probes meanwhile.
    if health is None or service.status == Service.Status.RESTARTING:
        return
    is_steady = timezone.now() - service.status_since > SETTLED_AFTER
    has_settled = is_steady and service.is_flapping
    unchanged = Service.objects.filter(pk=service.pk, status_since=service.status_since)
    if service.status == health.status and not has_settled:
        # A service that stays down may come to fail in another way.
        if health.status != "operational" and (detail := _shown(health.detail)) != service.status_detail:
            unchanged.update(status_detail=detail)
        return
    with audited():
        if not unchanged.exists():
            return
        before = {"status": service.status}
        if has_settled:
            service.turns = 0
            if unchanged.exclude(turns=0).update(turns=0):
                _record("service.settled", service, after=before)
                live.announce("services")
        if service.status != health.status:
            set_status(service, health.status, health.detail, turns=1 if is_steady else service.turns + 1)
            if service.turns <= FLAPPING_TURNS:
                _record("service.status_changed", service, before=before, after={"status": health.status})
            if service.turns == FLAPPING_TURNS:
                _record("service.flapping", service)


def refresh(service: Service) -> Health | None:
    health = ask(service)
    note(service, health)
    if health and health.status == service.status == Service.Status.OPERATIONAL:
        health_checks.end(service.pk)
    return health


class Checks:
    """Runs each service's check on a schedule and a thread of its own, so that a hung one delays no other."""

    def __init__(self, every_s: float) -> None:
        self.every_s = every_s
        self._latest: dict[int, tuple[float, Thread]] = {}  # by service: when its check began
        self._failures: dict[int, tuple[int, datetime]] = {}  # by service: how many in a row, and since when

    def check(self, service: Service) -> None:
        """A check that fails now and then, and so flaps, raises the alert too."""
        count, since = self._failures.pop(service.pk, (0, timezone.now()))
        health = refresh(service)
        if health and health.status == service.status == Service.Status.DOWN:
            self._failures[service.pk] = count + 1, since
            if count + 1 >= FAILURES or service.is_flapping:
                health_checks.fire(service, since=since, detail=health.detail)

    def _is_due(self, pk: int) -> bool:
        if pk not in self._latest:
            return True
        began, thread = self._latest[pk]
        return not thread.is_alive() and time.monotonic() - began >= self.every_s

    def start_due(self) -> list[Thread]:
        checked = Service.objects.filter(config__has_key="health", retired_at=None)
        due = list(filter(self._is_due, checked.values_list("pk", flat=True)))
        started = []
        for service in checked.filter(pk__in=due):
            thread = Thread(target=PeriodicTask(partial(self.check, service)).run_once, daemon=True)
            self._latest[service.pk] = time.monotonic(), thread
            thread.start()
            thread.join(STAGGER_S)
            started.append(thread)
        return started
