"""Keeps each service's status in step with its health check."""

import time
from functools import partial
from threading import Thread

from django.utils import timezone

from audit.recording import audited, record
from core import pool
from core.jobs.periodic import PeriodicTask
from core.text import storable
from core.web import live
from incidents.models import Service
from integrations.health import Health, probe
from masking import mask_secrets

ACTOR = "system:health-check"
# The longest wait for one check before the next is started, so that hundreds do not start at once.
STAGGER_S = 0.01


def ask(service: Service) -> Health | None:
    """Runs the service's health check. None if it is retired or has none."""
    check = service.settings.health
    if service.retired_at or not check:
        return None
    pool.release()
    return probe(check)


def set_status(service: Service, status: str, detail: str) -> None:
    """The caller must record the change in the same transaction."""
    service.status = status
    service.status_detail = mask_secrets(storable(detail))
    service.status_since = timezone.now()
    service.save(update_fields=["status", "status_detail", "status_since"])
    live.announce("services")


def note(service: Service, health: Health | None) -> None:
    """Records what a probe found, unless something newer was recorded while it ran."""
    # A restart reports its own outcome, and is expected to fail probes meanwhile.
    if health is None or service.status in (health.status, Service.Status.RESTARTING):
        return
    with audited():
        if Service.objects.filter(pk=service.pk, status_since=service.status_since).exists():
            before = service.status
            set_status(service, health.status, health.detail)
            record(
                "service.status_changed",
                actor=ACTOR,
                target=service.name,
                service=service.name,
                before={"status": before},
                after={"status": health.status},
            )


def refresh(service: Service) -> None:
    note(service, ask(service))


class Checks:
    """Runs each service's check on a schedule and a thread of its own, so that a hung one delays no other."""

    def __init__(self, every_s: float) -> None:
        self.every_s = every_s
        self._latest: dict[int, tuple[float, Thread]] = {}  # by service: when its check began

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
            thread = Thread(target=PeriodicTask(partial(refresh, service)).run_once, daemon=True)
            self._latest[service.pk] = time.monotonic(), thread
            thread.start()
            thread.join(STAGGER_S)
            started.append(thread)
        return started
