"""A failing health check as an alert, which opens an incident like any other."""

from datetime import datetime

from django.db.models import QuerySet
from django.utils import timezone

from incidents.alerts import intake
from incidents.alerts.models import Alert
from incidents.alerts.placing import key_of
from incidents.models import UNRESOLVED, Service
from integrations.alerts.reports import Delivery, Report, Status

SOURCE = "health"
ACTOR = "system:health-check"
NAME = "Health check failing"


def _key(pk: int) -> str:
    return key_of(SOURCE, str(pk))


def _firing(pk: int) -> QuerySet[Alert]:
    return Alert.objects.filter(key=_key(pk), latest=True, status=Alert.Status.FIRING)


def _store(report: Report) -> None:
    intake.store(Delivery([report]), source=SOURCE, actor=ACTOR)


def fire(service: Service, *, since: datetime, detail: str) -> None:
    known = _firing(service.pk).select_related("incident").first()
    if known and known.incident and known.incident.is_open:
        return
    report = Report(str(service.pk), "firing", NAME, "SEV2", f"{service} is down", detail, service.name)
    report.started_at = known.started_at if known else since
    _store(report)


def end(pk: int, status: Status = "resolved") -> None:
    if _firing(pk).exists():
        _store(Report(str(pk), status, NAME, "SEV2", at=timezone.now()))


def end_unchecked() -> None:
    """The alert of a service that is retired, or has lost its check, would fire for ever. That is no recovery."""
    firing = Alert.objects.filter(incident__status__in=UNRESOLVED, status=Alert.Status.FIRING, source=SOURCE)
    if keys := set(firing.values_list("key", flat=True)):
        unchecked = Service.objects.exclude(config__has_key="health", retired_at=None)
        for pk in unchecked.values_list("pk", flat=True):
            if _key(pk) in keys:
                end(pk, "vanished")
