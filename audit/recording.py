"""Commits a change and its audit entry together."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.db import connection, transaction
from django.utils import timezone
from pydantic_core import to_jsonable_python

from audit import chain
from audit.models import Entry
from core.text import canonical, shorten, storable
from masking import map_text, mask_personal, mask_secrets

# Actors that are not people. No user name can hold a colon.
COMMAND_LINE = "system:command-line"
SCHEDULER = "system:scheduler"
ANONYMOUS = "system:anonymous"

# Fields that hold a person's or a program's own words, in which personal data is masked as well as secrets.
_FREE_TEXT = ("output", "outcome", "error", "reason", "label", "filters")

_LOCK_ID = 0x5EC0_0DE2
_BEFORE_FIRST = (0, chain.GENESIS)
_WIDTHS = {field.name: field.max_length or 0 for field in Entry._meta.fields}
_open: ContextVar[bool] = ContextVar("audited", default=False)


@contextmanager
def audited() -> Iterator[None]:
    """The transaction for any change that is recorded. Only one runs at a time, on either database.

    The chain needs that order anyway. With the lock taken first, what a change reads stays true until it
    commits, with no row locks and so no deadlocks. Do nothing slow inside.
    """
    outermost = not _open.get()
    token = _open.set(True)
    try:
        with transaction.atomic():
            if outermost and connection.vendor == "postgresql":  # SQLite's BEGIN IMMEDIATE is the same lock
                with connection.cursor() as cursor:
                    cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_LOCK_ID])
            yield
            # Before the commit, because its callbacks run outside the lock.
            _open.set(not outermost)
    finally:
        _open.reset(token)


def record(
    event: str,
    *,
    actor: str,
    target: str,
    service: str = "",
    incident: str = "",
    proposal: int | None = None,
    **data: Any,
) -> Entry:
    if not _open.get():
        raise RuntimeError("record() belongs inside `with audited()`, beside the change that it records.")
    seq, previous_hash = Entry.objects.order_by("-seq").values_list("seq", "hash").first() or _BEFORE_FIRST
    # Storable twice: pydantic refuses half a surrogate pair, and its models may hold NaN.
    plain = mask_secrets(storable(to_jsonable_python(storable(data))))
    plain |= {name: map_text(plain[name], mask_personal) for name in _FREE_TEXT if name in plain}
    entry = Entry(
        seq=seq + 1,
        time=timezone.now(),
        **_fitted(event=event, actor=actor, target=target, service=service, incident=incident),
        proposal=proposal,
        data_text=canonical(plain),
        previous_hash=previous_hash,
    )
    entry.hash = entry.link.true_hash()
    entry.save(force_insert=True)
    return entry


def _fitted(**columns: str) -> dict[str, str]:
    """PostgreSQL refuses a value that is too long, or drops its trailing spaces after it was hashed."""
    columns["target"] = mask_secrets(storable(columns["target"]))
    return {name: shorten(storable(value), _WIDTHS[name]) for name, value in columns.items()}
