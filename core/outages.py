"""Getting through a time when the database is away, busy or full."""

import os
from collections.abc import Callable

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from core.errors import Refusal

OUTAGE = (OperationalError, InterfaceError)
WAIT_OUT_S = 60
TRY_EVERY_S = 1
# As SQLite and PostgreSQL say it. SQLite's second means that there was no room for its index of the log.
_FULL = ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "53100")
_READ_ONLY = ("SQLITE_READONLY", "SQLITE_READONLY_DIRECTORY")


class Unavailable(Refusal):
    status = 503


def explain(error: BaseException) -> Unavailable:
    cause = error.__cause__
    name = getattr(cause, "sqlite_errorname", getattr(cause, "sqlstate", ""))
    if name in _READ_ONLY or (name == "SQLITE_CANTOPEN" and not os.access(settings.DATA_DIR, os.W_OK)):
        detail = "The database is read-only, so this could not be done. Make the data folder writable."
        return Unavailable("read_only", detail)
    if name in _FULL:
        return Unavailable(
            "disk_full", "The database's disk is full, so this was not stored. Free some space."
        )
    # A connection can break after a commit and before its acknowledgement.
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
