"""PostgreSQL's own statistics: its sessions, their locks, and replication. No table's rows are read."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

from integrations.datastores import config
from integrations.datastores.config import Postgres
from integrations.datastores.literals import masked
from integrations.datastores.states import (
    MAX_LISTED,
    Blocker,
    Full,
    Lag,
    Limit,
    PostgresState,
    Session,
    grouped,
)
from integrations.errors import IntegrationError
from integrations.excerpts import one_line

MAX_BLOCKERS = 3
MAX_WAITERS = 3
FULL = re.compile(
    r"sorry, too many clients.*|remaining connection slots.*|too many connections for database.*"
    r"|no more connections allowed.*"
)

T = TypeVar("T")
Row = dict[str, Any]
Ask = Callable[..., list[Row]]  # takes a statement and its values

SERVER = """
SELECT split_part(current_setting('server_version'), ' ', 1) AS version,
    current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int - reserved
        AS allowed,
    pg_has_role('pg_read_all_stats', 'USAGE') AS may_read,
    pg_has_role('pg_signal_backend', 'USAGE') AS may_signal,
    rolsuper OR reserved > 0 AND coalesce(pg_has_role(to_regrole('pg_use_reserved_connections'), 'USAGE'), false)
        AS has_reserved_slot
FROM pg_roles, coalesce(current_setting('reserved_connections', true)::int, 0) AS reserved
WHERE rolname = current_user
"""
SESSIONS = """
SELECT pid, usename, application_name, host(client_addr) AS host, pg_database.datname, state,
    backend_type, query, wait_event,
    extract(epoch FROM backend_start)::text AS started, extract(epoch FROM xact_start)::text AS transaction,
    extract(epoch FROM now() - backend_start)::int AS age_s,
    extract(epoch FROM now() - xact_start)::int AS transaction_s,
    extract(epoch FROM now() - waitstart)::int AS waiting_s,
    CASE WHEN wait_event_type = 'Lock' THEN pg_blocking_pids(pid) ELSE '{}' END AS blocked_by,
    rolsuper, rolconnlimit, datconnlimit,
    current_setting('is_superuser')::bool
        OR NOT rolsuper AND (pg_has_role('pg_signal_backend', 'USAGE') OR pg_has_role(usesysid, 'USAGE')) AS may_end
FROM pg_stat_activity
    LEFT JOIN (SELECT pid, min(waitstart) AS waitstart FROM pg_locks WHERE NOT granted GROUP BY pid) waits USING (pid)
    LEFT JOIN pg_roles ON pg_roles.oid = usesysid
    LEFT JOIN pg_database ON pg_database.oid = datid
WHERE pid <> pg_backend_pid()
"""
# A replica that has replayed all that its primary sent is not behind, however long ago that was.
REPLICATION = """
SELECT '' AS replica,
    CASE WHEN streaming AND pg_last_wal_receive_lsn() <= pg_last_wal_replay_lsn() THEN 0
        ELSE greatest(0, extract(epoch FROM now()
            - coalesce(pg_last_xact_replay_timestamp(), pg_postmaster_start_time())
            - current_setting('recovery_min_apply_delay')::interval))::int END AS seconds,
    CASE WHEN pg_is_wal_replay_paused() THEN 'paused' WHEN streaming THEN 'streaming' ELSE 'not streaming' END AS state
FROM (SELECT EXISTS (SELECT FROM pg_stat_wal_receiver WHERE status = 'streaming') AS streaming) receiver
WHERE pg_is_in_recovery()
UNION ALL
SELECT concat_ws(' at ', application_name, host(client_addr)),
    CASE WHEN replay_lsn >= sent_lsn AND state = 'streaming' THEN 0 ELSE extract(epoch FROM replay_lag)::int END, state
FROM pg_stat_replication WHERE state <> 'backup'
ORDER BY seconds DESC NULLS LAST
"""


def talk(store: Postgres, work: Callable[[Ask], T]) -> T:
    """Runs `work` in one read-only transaction. The settings are local to it, as a pooler needs."""
    try:
        import psycopg
        from psycopg.rows import dict_row
    except ImportError:
        raise IntegrationError("Install Seconder's `postgres` extra, and restart it.") from None
    url, seconds = store.filled(), config.TIMEOUT_S
    own: dict[str, Any] = {
        "application_name": "seconder",
        "client_encoding": "utf8",
        "prepare_threshold": None,
    }

    def run() -> T:
        with psycopg.connect(url, connect_timeout=seconds, row_factory=dict_row, **own) as connection:
            connection.read_only = True
            connection.execute(
                f"SET LOCAL search_path = pg_catalog; SET LOCAL statement_timeout = {seconds * 1000:.0f}"
            )
            return work(lambda statement, *values: connection.execute(statement, values or None).fetchall())

    try:
        psycopg.conninfo.conninfo_to_dict(url)
    except psycopg.Error:  # whose message quotes the URL
        raise IntegrationError(
            "PostgreSQL's client cannot read its `url`. Check the options and any %."
        ) from None
    try:
        return config.within(2 * seconds, run)
    except psycopg.Error as error:
        if full := FULL.search(str(error)):
            raise Full(one_line(full[0])) from None
        said = one_line(str(error).partition("\n")[0], 300)
        raise IntegrationError(f"PostgreSQL could not be asked: {said}") from None


def server(ask: Ask) -> Row:
    (found,) = ask(SERVER)
    if not found["may_read"]:  # other users' sessions would all look idle
        raise IntegrationError("Seconder's role cannot see other sessions. Grant it pg_read_all_stats.")
    return found


def inspect(store: Postgres) -> PostgresState:
    about, rows, lags = talk(store, lambda ask: (server(ask), ask(SESSIONS), ask(REPLICATION)))
    clients = [row for row in rows if row["backend_type"] == "client backend"]
    keys = [
        (each.user, each.application, each.host, each.state) for each in (session(row, "") for row in clients)
    ]
    oldest = max(
        (row for row in clients if row["transaction"]), key=lambda row: row["transaction_s"], default=None
    )
    found, limits = blockers(rows), _own_limits(clients)
    return PostgresState(
        version=about["version"],
        limits=[Limit("the server", len(clients), about["allowed"]), *limits[:MAX_LISTED]],
        clients=grouped(keys),
        replication=[Lag(**lag) for lag in lags[:MAX_LISTED]],
        truncated=max(len(set(keys)), len(limits), len(lags)) > MAX_LISTED or len(found) > MAX_BLOCKERS,
        waiting=sum(bool(row["blocked_by"]) for row in rows),
        blockers=found[:MAX_BLOCKERS],
        oldest_transaction=session(oldest) if oldest else None,
        may_signal=about["may_signal"],
        has_reserved_slot=about["has_reserved_slot"],
    )


def _own_limits(clients: list[Row]) -> list[Limit]:
    """Those of single users and databases, the fullest first. None binds a superuser."""
    used = Counter(
        (f"the user {row['usename']}", row["rolconnlimit"]) for row in clients if not row["rolsuper"]
    )
    used.update((f"the database {row['datname']}", row["datconnlimit"]) for row in clients)
    limits = [Limit(of, count, allowed) for (of, allowed), count in used.items() if (allowed or 0) > 0]
    return sorted(limits, key=lambda each: (-each.used / each.allowed, -each.used))


def session(row: Row, query: str | None = None) -> Session:
    is_client = row["backend_type"] == "client backend"
    return Session(
        pid=row["pid"],
        user=one_line(row["usename"] or ""),
        application=one_line(row["application_name"] or ""),
        host=row["host"] or "",
        database=one_line(row["datname"] or ""),
        state=(row["state"] if is_client else row["backend_type"]) or "",
        is_client=is_client,
        query=masked(row["query"] or "") if query is None else query,
        age_s=row["age_s"] or 0,
        transaction_s=row["transaction_s"],
        waiting_s=row["waiting_s"],
        blocked_by=(row["blocked_by"] or [])[:MAX_LISTED],
    )


def behind(rows: list[Row], pids: list[int]) -> dict[int, list[Row]]:
    """For each of these sessions, those that wait for it, directly or not. The longest wait is first."""
    by_pid, waits_for = {row["pid"]: row for row in rows}, defaultdict[int, set[int]](set)
    for row in rows:
        for pid in row["blocked_by"]:
            waits_for[pid].add(row["pid"])
    found = {}
    for pid in pids:
        seen, edge = {pid}, {pid}
        while edge := set().union(*(waits_for[each] for each in edge)) - seen:
            seen |= edge
        found[pid] = sorted((by_pid[each] for each in seen - {pid}), key=lambda row: -(row["waiting_s"] or 0))
    return found


def blockers(rows: list[Row]) -> list[Blocker]:
    by_pid = {row["pid"]: row for row in rows}
    by_pid[0] = defaultdict(lambda: None, pid=0)  # how a prepared transaction is named
    named = {pid for row in rows for pid in row["blocked_by"]} & by_pid.keys()
    queues = behind(rows, sorted(pid for pid in named if not by_pid[pid]["blocked_by"]))
    held_by = Counter(row["pid"] for queue in queues.values() for row in queue)
    found = [
        Blocker(
            session=session(by_pid[pid]),
            blocks=len(queue),
            frees=sum(held_by[row["pid"]] == 1 for row in queue),
            longest_wait_s=queue[0]["waiting_s"] or 0,
            shortest_wait_s=queue[-1]["waiting_s"] or 0,
            advisory=all(row["wait_event"] == "advisory" for row in queue),
            waiters=[session(row) for row in queue[:MAX_WAITERS]],
        )
        for pid, queue in queues.items()
    ]
    return sorted(found, key=lambda each: (-each.blocks, -each.longest_wait_s))
