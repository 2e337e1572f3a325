"""Things that go wrong, and the passing of time."""

from contextlib import contextmanager
from datetime import datetime, timedelta

from django.db import connection
from django.utils import timezone

from approvals.models import Execution
from core.jobs import work
from incidents.models import Service
from incidents.service_settings import ServiceSettings


class Killed(BaseException):
    """Passes every handler, as the death of the process would."""


@contextmanager
def audit_refusing(event):
    """While this lasts, the database itself refuses audit entries whose event starts with `event`."""
    when = f"FOR EACH ROW WHEN (starts_with(NEW.event, '{event}')) EXECUTE FUNCTION audit_entry_refuse()"
    drop = "DROP TRIGGER full_disk ON audit_entry"
    if connection.vendor == "sqlite":
        when = f"WHEN instr(NEW.event, '{event}') = 1 BEGIN SELECT RAISE(ABORT, 'disk full'); END"
        drop = "DROP TRIGGER full_disk"
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE TRIGGER full_disk BEFORE INSERT ON audit_entry {when}")
    try:
        yield
    finally:
        with connection.cursor() as cursor:
            cursor.execute(drop)


def lapse_leases():
    Execution.objects.filter(state="running").update(check_at=timezone.now() - timedelta(seconds=1))
    work.sweep()


def reconfigure(service, **sections):
    """As loading an edited services file would."""
    config = Service.objects.get(pk=service.pk).config | sections
    config = ServiceSettings.model_validate(config).model_dump(mode="json", exclude_defaults=True)
    Service.objects.filter(pk=service.pk).update(config=config)


class Clock:
    def __init__(self, monkeypatch):
        self.ahead = timedelta()
        # Beneath `timezone.now`, since the models' defaults hold that function itself.
        shifted = type(
            "Shifted", (datetime,), {"now": staticmethod(lambda tz: datetime.now(tz) + self.ahead)}
        )
        monkeypatch.setattr(timezone, "datetime", shifted)

    def advance(self, seconds):
        self.ahead += timedelta(seconds=seconds)
