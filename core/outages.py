"""Getting through a time when the database is away, busy or full."""

from collections.abc import Callable

from django.db import InterfaceError, OperationalError, connection
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from core.errors import Refusal

OUTAGE = (OperationalError, InterfaceError)
WAIT_OUT_S = 60
TRY_EVERY_S = 1
_FULL = ("SQLITE_FULL", "53100")  # as SQLite and PostgreSQL say it


class Unavailable(Refusal):
    status = 503


def explain(error: BaseException) -> Unavailable:
    cause = error.__cause__
    if getattr(cause, "sqlite_errorname", getattr(cause, "sqlstate", "")) in _FULL:
        return Unavailable(
            "disk_full", "The database's disk is full, so this was not stored. Free some space."
        )
    # A connection can break between a commit and word of it.
    detail = (
        "The database is away or busy. In a moment, look whether this went through, and if not try again."
    )
    return Unavailable("unavailable", detail)


def wait_out(action: Callable[[], object]) -> None:
    """Tries again, on a new connection, for a minute. `action` must be safe to repeat."""
    Retrying(
        retry=retry_if_exception_type(OUTAGE),
        before_sleep=lambda _: connection.close(),
        wait=wait_fixed(TRY_EVERY_S),
        stop=stop_after_delay(WAIT_OUT_S),
        reraise=True,
    )(action)
