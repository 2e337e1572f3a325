"""Django's connection pool, for a long-running process. Commands and forking workers open their own."""

import threading
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections

from core.jobs import periodic

MAX_SIZE = 16  # connections of one process. A new PostgreSQL server allows 100 in all
WAIT_S = 60  # for one of those, behind a burst of requests
CHECK_EVERY_S = 2

_kept_open: list[Any] = []
_replacing = threading.Lock()


def start() -> None:
    """Before any other thread uses the database. Neither a pool nor an SQLite connection survives a fork."""
    connection.close()
    if connection.vendor == "sqlite":
        # The last connection to close deletes SQLite's log, and a full disk has no room to make it again.
        _kept_open.append(kept := connections.create_connection(DEFAULT_DB_ALIAS))
        kept.introspection.table_names()
        periodic.keep_connections = True
        return
    connection.settings_dict["OPTIONS"]["pool"] = {
        "min_size": 2,
        "max_size": MAX_SIZE,
        "timeout": WAIT_S,
        "reconnect_timeout": 0,
        "reconnect_failed": lambda pool: threading.Thread(target=_replace, args=[pool], daemon=True).start(),
    }
    # In place of CONN_HEALTH_CHECKS, with which a request backs off for longer at each dead connection.
    periodic.repeat(lambda: _database().pool.check(), every_s=CHECK_EVERY_S, wait_first=True)


def _database() -> Any:
    return connections[DEFAULT_DB_ALIAS]


def _replace(pool: Any) -> None:
    """While the server is away, waiting requests fail at once. Django makes a new pool for the next."""
    with _replacing:
        if not pool.closed:
            _database().close_pool()


def release() -> None:
    """Before a wait: gives this thread's connection back to the pool."""
    if connection.settings_dict["OPTIONS"].get("pool") and not connection.in_atomic_block:
        connection.close()
