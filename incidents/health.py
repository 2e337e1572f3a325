"""Keeps each service's status in step with its health check."""

from concurrent.futures import ThreadPoolExecutor

from django.utils import timezone

from audit.masking import mask_secrets
from audit.recording import audited, record
from core import live
from core.databases import reuse
from core.text import storable
from incidents.models import Service
from integrations.health import Health, probe

ACTOR = "system:health-check"
PROBES_AT_ONCE = 16


def ask(service: Service) -> Health | None:
    """The service's health this moment; None when its file gives no way to ask."""
    check = service.settings.health
    if not check:
        return None
    reuse.rest()
    return probe(check)


def set_status(service: Service, status: str, detail: str) -> None:
    """For a caller that records the change in the same transaction."""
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


def refresh_all() -> None:
    services = list(Service.objects.filter(config__has_key="health"))
    with ThreadPoolExecutor(PROBES_AT_ONCE) as pool:
        for service, health in zip(services, pool.map(ask, services), strict=True):
            note(service, health)
