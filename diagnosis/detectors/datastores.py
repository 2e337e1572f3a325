"""What a PostgreSQL or a Redis says of itself. It knows its fault, where its clients' logs only suggest one.

It shows only the present, and another session may have held the lock before this one, so no sign has an onset.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from diagnosis.anomalies import Anomaly, Direction, Found
from diagnosis.mechanisms import Mechanism
from diagnosis.snapshot import Snapshot
from diagnosis.window import span
from integrations.datastores.states import (
    Blocker,
    Limit,
    Memory,
    PostgresState,
    RedisState,
    Session,
    State,
    who,
)

HELD_S = 5  # a lock that is held for less is ordinary
FORGOTTEN_S = 300
BEHIND_S = 30
NEARLY = 0.9
MOST = 0.8
GRAVE, LIKELY, POSSIBLE, FAINT = 0.9, 0.7, 0.3, 0.1

BLOCKED = Mechanism(
    "sessions that wait for a lock",
    "lock",
    futile="one of its clients holds the lock, and a restart would cut off all the others",
)
NO_SLOTS = Mechanism(
    "no connection to spare", "connections", futile="its clients would open as many connections again"
)
NO_MEMORY = Mechanism(
    "no memory to spare", "memory", futile="a restart would lose its data, or load as much again"
)
LAGGING = Mechanism(
    "replication lag", "replication", futile="a restart would leave the replica further behind"
)


def detect(snapshot: Snapshot, found: Found) -> Iterator[Anomaly]:
    for name, seen in snapshot.services.items():
        if seen.datastore and seen.inspected:
            near = (each for other in (name, *snapshot.callers[name]) for each in found[other])
            heard = {each.mechanism.kind for each in near if each.mechanism and each.size and each.ongoing}
            yield from _Store(name, seen.inspected, snapshot.window.since, heard).signs(seen.datastore)


def _lasting(seconds: int | None) -> str:
    return span(timedelta(seconds=seconds or 0))


def _doing(session: Session) -> str:
    if not session.is_client:
        return ""
    age = f", and its transaction is {_lasting(session.transaction_s)} old" if session.transaction_s else ""
    return f" Session {session.pid} is {session.state}{age}. Its last query: {session.query}"


class _Store:
    def __init__(self, name: str, now: datetime, since: datetime, heard: set[Any]) -> None:
        """`heard` holds the kinds of fault that its own log, or a caller's, complains of."""
        self.name, self.now, self.since, self.heard = name, now, since, heard

    def signs(self, state: State) -> Iterator[Anomaly]:
        slots = list(self._connections(state))
        if isinstance(state, PostgresState) and not state.refused:
            locks = list(self._locks(state))
            if locks and locks[0].size >= LIKELY and slots and slots[0].size >= LIKELY:
                # Either the waiters have filled the slots, or ending the blocker would leave them full.
                if 3 * state.waiting >= max(state.limits, key=lambda each: each.used / each.allowed).used:
                    slots = [replace(each, size=POSSIBLE) for each in slots]
                    locks[0] = replace(locks[0], size=GRAVE)
                else:
                    locks = [replace(each, size=POSSIBLE, arguments={}) for each in locks]
            yield from locks
        yield from slots
        if isinstance(state, RedisState) and state.memory:
            yield from self._memory(state.memory)
        yield from self._replication(state)

    def _sign(self, mechanism: Mechanism, size: float, says: str, more: str = "", **rest: Any) -> Anomaly:
        return Anomaly(
            self.name,
            "datastore",
            size,
            f"{'It' if size else self.name} {says}.{more}",
            says=says,
            kind=mechanism.kind,
            direction=Direction.LOCAL,
            mechanism=mechanism if size > FAINT else None,
            **rest,
        )

    def _held_s(self, blocker: Blocker) -> int:
        """Clients with a time-out never wait long, however long the lock is held."""
        return max(blocker.longest_wait_s, blocker.session.transaction_s or 0)

    def _matters(self, blocker: Blocker) -> bool:
        """A program's spare copies wait for its advisory lock for as long as it runs."""
        standing_by = blocker.advisory and self.now - timedelta(seconds=blocker.shortest_wait_s) < self.since
        return self._held_s(blocker) >= HELD_S and not standing_by

    def _locks(self, state: PostgresState) -> Iterator[Anomaly]:
        blockers = list(filter(self._matters, state.blockers))
        waiting = min(state.waiting, sum(each.blocks for each in blockers))
        for each in blockers:
            cures = each.session.is_client and each.frees >= MOST * waiting
            grave = each.blocks >= 3 or "lock" in self.heard
            waiters = "1 session" if each.blocks == 1 else f"{each.blocks} sessions"
            yield self._sign(
                BLOCKED,
                POSSIBLE if each is not blockers[0] else GRAVE if grave else LIKELY,
                f"has {waiters} waiting for a lock, behind {each.session}",
                f" The longest wait is {_lasting(each.longest_wait_s)}.{_doing(each.session)}",
                arguments={"pid": each.session.pid} if cures else {},
            )
        oldest, complained = state.oldest_transaction, "lock" in self.heard
        if oldest and not blockers and (oldest.transaction_s or 0) >= (HELD_S if complained else FORGOTTEN_S):
            says = f"has a transaction left open by {oldest}"
            yield self._sign(
                BLOCKED, LIKELY if complained else 0, says, f" Nobody waits for it now.{_doing(oldest)}"
            )

    def _connections(self, state: State) -> Iterator[Anomaly]:
        if state.refused:
            yield self._sign(
                NO_SLOTS, GRAVE, "is out of connections", f" It refused Seconder's too: {state.refused}"
            )
        if sized := [(size, each) for each in state.limits if (size := self._fullness(each))]:
            size, limit = max(sized, key=lambda each: each[0])
            user = limit.of.removeprefix("the user ")
            clients = [each for each in state.clients if user in (each.user, limit.of)]
            says = f"has {limit.used} of the {limit.allowed} connections that {limit.of} is allowed in use"
            if clients:
                top = clients[0]
                says += f", {top.count} of them {top.state} for {who(top.user, top.application, top.host)}"
            yield self._sign(NO_SLOTS, size, says)

    def _fullness(self, limit: Limit) -> float:
        """A pool is often sized to its user's limit, so to reach that is a fault only if someone complains."""
        complained, used = "connections" in self.heard, limit.used
        if limit.of != "the server":
            return 0 if used < NEARLY * limit.allowed else GRAVE if complained else FAINT
        if used + 1 < NEARLY * limit.allowed:  # Seconder's own connection took a slot too
            return 0
        return GRAVE if complained or used + 1 >= limit.allowed else POSSIBLE

    def _memory(self, memory: Memory) -> Iterator[Anomaly]:
        if not memory.limit_bytes or (share := memory.used_bytes / memory.limit_bytes) < NEARLY:
            return
        says = f"uses {share:.0%} of its memory limit of {memory.limit_bytes / 2**20:,.0f} MiB"
        if memory.can_evict:
            yield self._sign(NO_MEMORY, 0, f"{says}, but makes room by {memory.policy}, as a cache does")
        else:
            size = GRAVE if share >= 1 or memory.refused_writes else POSSIBLE
            refused = f" Writes refused since it started: {memory.refused_writes:,}."
            yield self._sign(NO_MEMORY, size, f"{says}, and can evict nothing under {memory.policy}", refused)

    def _replication(self, state: State) -> Iterator[Anomaly]:
        """A primary cannot tell a replica that is meant to lag, and serves its own clients all the same."""
        for lag in state.replication[:1]:
            if not lag.replica and lag.seconds is None:
                yield self._sign(LAGGING, LIKELY, "is a replica that has not reached its primary")
            elif lag.seconds and lag.seconds >= BEHIND_S:
                behind = f"{_lasting(lag.seconds)} behind"
                says = (
                    f"has a replica, {lag.replica}, {behind}" if lag.replica else f"is {behind} its primary"
                )
                size = POSSIBLE if lag.replica else GRAVE
                yield self._sign(
                    LAGGING,
                    size,
                    says,
                    f" Replication is {lag.state}.",
                )
