"""What a datastore says of itself. Ages are in seconds, by the server's own clock."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from integrations.errors import IntegrationError

MAX_LISTED = 10


class Full(IntegrationError):
    """The server refused the connection for want of a slot."""

    def __init__(self, said: str) -> None:
        super().__init__(f"It has no connection to spare, and refused Seconder's: {said}")
        self.said = said


@dataclass(frozen=True)
class Limit:
    of: str  # "the server", "the user NAME" or "the database NAME"
    used: int  # without Seconder's own connection
    allowed: int  # without the reserved slots


@dataclass(frozen=True)
class Clients:
    user: str
    application: str
    host: str
    state: str
    count: int


def grouped(clients: Iterable[tuple[str, str, str, str]]) -> list[Clients]:
    """The largest groups."""
    return [Clients(*key, count) for key, count in Counter(clients).most_common(MAX_LISTED)]


def who(user: str, application: str, host: str) -> str:
    details = " ".join(filter(None, [application, host and f"from {host}"]))
    return f"user {user} ({details})" if details else f"user {user}"


@dataclass(frozen=True)
class Session:
    pid: int
    user: str
    application: str
    host: str
    database: str
    state: str
    is_client: bool  # and not one of the server's own processes
    query: str  # its present or last one, without literals
    age_s: int
    transaction_s: int | None
    waiting_s: int | None  # for a lock
    blocked_by: list[int]

    def __str__(self) -> str:
        if self.is_client:
            return f"session {self.pid} of {who(self.user, self.application, self.host)}"
        return f"the server's own {self.state} {self.pid}" if self.pid else "a prepared transaction"


@dataclass(frozen=True)
class Blocker:
    """A session that others wait for, directly or not, and that waits for nobody."""

    session: Session
    blocks: int
    frees: int  # of those, how many wait for no other blocker
    longest_wait_s: int
    shortest_wait_s: int
    advisory: bool  # every wait is for an advisory lock
    waiters: list[Session]  # the first few


@dataclass(frozen=True)
class Lag:
    replica: str  # "" for this server itself
    seconds: int | None
    state: str


@dataclass(frozen=True)
class State:
    product: str
    refused: str = ""  # what it said, if it had no connection to spare. Nothing else is then known
    version: str = ""
    limits: list[Limit] = field(default_factory=list)  # the server's first
    clients: list[Clients] = field(default_factory=list)
    replication: list[Lag] = field(default_factory=list)
    truncated: bool = False


@dataclass(frozen=True)
class PostgresState(State):
    product: str = "PostgreSQL"
    waiting: int = 0  # sessions that wait for a lock
    blockers: list[Blocker] = field(default_factory=list)  # the worst first
    oldest_transaction: Session | None = None
    may_signal: bool = False
    has_reserved_slot: bool = False


@dataclass(frozen=True)
class Memory:
    used_bytes: int  # that count towards the limit
    limit_bytes: int  # 0 for none
    policy: str
    can_evict: bool
    evicted_keys: int  # since it started, as is the next
    refused_writes: int


@dataclass(frozen=True)
class RedisState(State):
    product: str = "Redis"
    memory: Memory | None = None
    rejected_connections: int = 0  # since it started
    blocked_clients: int = 0
