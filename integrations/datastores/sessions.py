"""PostgreSQL's sessions one by one, for someone who is to end one."""

from dataclasses import dataclass

from integrations.datastores import postgres
from integrations.datastores.config import Postgres
from integrations.datastores.states import MAX_LISTED, Session


@dataclass(frozen=True)
class Found:
    session: Session
    # Unix times to the microsecond. A process id is used again; with its start, it names one session.
    started: str
    transaction: str | None
    may_end: bool
    is_superuser: bool
    blocks: int
    waiters: list[Session]  # the first few


def _rows(store: Postgres) -> list[postgres.Row]:
    return postgres.talk(store, lambda ask: (postgres.server(ask), ask(postgres.SESSIONS)))[1]


def _found(row: postgres.Row, queue: list[postgres.Row]) -> Found:
    return Found(
        session=postgres.session(row),
        started=row["started"],
        transaction=row["transaction"],
        may_end=bool(row["may_end"]),
        is_superuser=bool(row["rolsuper"]),
        blocks=len(queue),
        waiters=[postgres.session(each) for each in queue[:MAX_LISTED]],
    )


def find(store: Postgres, pid: int) -> Found | None:
    rows = _rows(store)
    row = next((each for each in rows if each["pid"] == pid), None)
    return _found(row, postgres.behind(rows, [pid])[pid]) if row else None


def clients(store: Postgres, most: int) -> list[Found]:
    """Those that block the most come first, and then the oldest transactions."""
    rows = _rows(store)
    own = [row for row in rows if row["backend_type"] == "client backend"]
    queues = postgres.behind(rows, [row["pid"] for row in own])
    own.sort(key=lambda row: (-len(queues[row["pid"]]), -(row["transaction_s"] or 0), row["pid"]))
    return [_found(row, queues[row["pid"]]) for row in own[:most]]
