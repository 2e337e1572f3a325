"""Ends one PostgreSQL session. Only `approvals` may import this module."""

import threading

from integrations.datastores import postgres
from integrations.datastores.config import Postgres
from integrations.errors import IntegrationError
from integrations.executors.outcome import Outcome

# One statement both recognises the session and ends it. It waits 2 s for the process to go.
END = """
SELECT pg_terminate_backend(pid, 2000) AS gone FROM pg_stat_activity
WHERE pid = %s AND extract(epoch FROM backend_start)::text = %s
    AND extract(epoch FROM xact_start)::text IS NOT DISTINCT FROM %s
"""


def end(store: Postgres, pid: int, started: str, transaction: str | None) -> Outcome:
    """Never retries."""
    # Taken to send the statement, or to give up: a connection that comes too late must send nothing.
    turn = threading.Lock()
    try:
        rows = postgres.talk(
            store, lambda ask: ask(END, pid, started, transaction) if turn.acquire(blocking=False) else []
        )
    except IntegrationError as error:
        if turn.acquire(blocking=False):
            return Outcome("failed", f"No session was ended. {error}")
        return Outcome("unknown", f"Session {pid} may or may not have been ended. {error}")
    if not rows:
        return Outcome("failed", f"No session was ended: {pid} had gone, or moved on to other work.")
    if not rows[0]["gone"]:
        return Outcome("unknown", f"Session {pid} was told to end, and was not seen to go within 2 s.")
    undone = ", and what it had not committed is undone" if transaction else ""
    return Outcome("done", f"Session {pid} was ended{undone}.")
