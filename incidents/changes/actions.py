from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from accounts.models import Role, Token, User
from audit.recording import audited, record
from core.errors import NotFound, Refusal
from core.text import quote, shorten
from core.web import live
from incidents import queries
from incidents.changes.models import Change
from incidents.models import Service
from masking import mask_secrets

CLOCK_SKEW = timedelta(minutes=10)
WIDTHS = {field.name: field.max_length for field in Change._meta.fields}


def _service(user: User, name: str) -> Service:
    """A sender may report on any service but read none, so its error lists no names."""
    if not user.is_sender:
        return queries.service(user, name)
    if found := Service.objects.filter(name=name.lower(), retired_at=None).first():
        return found
    raise NotFound(f"There is no service {quote(name)}. Load it with `seconder load services` first.")


def record_run(service: Service, proposal: int, time: datetime, **details: str) -> None:
    """A change that Seconder made. The caller records the run in the same transaction."""
    Change.objects.create(service=service, proposal=proposal, time=time, **_fitted(details))
    live.announce("services")


def _fitted(details: dict[str, str]) -> dict[str, str]:
    """Masking can lengthen a value, and PostgreSQL refuses one that is too long."""
    return {name: shorten(value, WIDTHS[name] or len(value)) for name, value in mask_secrets(details).items()}


def record_change(
    *,
    user: User,
    service: str,
    time: datetime | None = None,
    key: str = "",
    token: Token | None = None,
    **details: str,
) -> tuple[Change, bool]:
    """The change, and whether it is new."""
    user.require(Role.SENDER, Role.ENGINEER)
    if time and time > timezone.now() + CLOCK_SKEW:
        raise Refusal("invalid", "time: That is in the future. A time without a zone is read as UTC.")
    fitted = _fitted(details)
    with audited():
        found = _service(user, service)
        if key and (earlier := found.changes.filter(key=key).first()):
            # A sender gets back only what it sent. Otherwise it could read any change by guessing its id.
            return (Change(service=found, time=earlier.time, **fitted) if user.is_sender else earlier), False
        now = timezone.now()
        change = Change.objects.create(
            service=found, time=time or now, key=key, posted_by=user, token=token, posted_at=now, **fitted
        )
        about: dict[str, Any] = {"kind": change.kind, "version": change.version, "number": change.pk}
        record("change.recorded", actor=user.username, target=found.name, service=found.name, **about)
        live.announce("services")
    return change, True
