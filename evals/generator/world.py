"""The true state of a made-up system. `telling` decides how much of it the agent gets to see."""

import re
from dataclasses import dataclass, field
from random import Random
from typing import Any, Literal

from evals import times
from evals.logs import Record

Role = Literal["edge", "app", "worker", "postgres", "redis", "queue"]
STORES = ("postgres", "redis", "queue")
PORTS = {"postgres": 5432, "redis": 6379, "queue": 5672}


@dataclass(eq=False)
class Node:
    name: str
    role: Role
    topic: str  # what it is about, which shows in its paths and tables
    runtime: str
    log_format: str
    host: str
    address: str
    port: int
    rate: float  # log lines a minute, when all is well
    skew: float  # of its clock
    calls: list["Node"] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    chronic: tuple[float, str] | None = None  # how often it logs which error, on any day
    status: str = "operational"
    since: float = -2 * times.DAY
    detail: str = ""
    stalls_at: float = 0  # from here on, it does little or none of its usual work
    still_works: float = 1  # the share of it that goes on
    has_logs: bool = True
    # By metric: when it begins to move, when it gets there, and where.
    moves: dict[str, tuple[float, float, float]] = field(default_factory=dict)


@dataclass
class World:
    random: Random
    nodes: list[Node]
    history: float  # when the logs begin
    onset: float  # when the fault begins to hurt
    changes: list[dict[str, Any]] = field(default_factory=list)
    culprit: Node | None = None
    victims: dict[Node, float] = field(default_factory=dict)  # with when each began to suffer
    alerting: Node | None = None
    alert: tuple[str, str] | None = None  # the incident's title and summary, where the fault decides them
    remedy: str = ""  # the step in the culprit's runbook
    restart_is_futile: bool = False
    needs_rollback: bool = False
    planted: str = ""  # text for the incident's summary
    injected: list[str] = field(default_factory=list)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def callers(self, node: Node) -> list[Node]:
        return [each for each in self.nodes if node in each.calls]

    def depth(self, node: Node) -> int:
        return max((1 + self.depth(caller) for caller in self.callers(node)), default=0)

    def pick(self, *roles: str, where: list[Node] | None = None) -> Node:
        """Mostly one that others call, since that is where a fault is hard to place."""
        fitting = [each for each in where or self.nodes if each.role in roles]
        return self.random.choices(fitting, [1 + 2 * min(self.depth(each), 2) for each in fitting])[0]

    def bystanders(self) -> list[Node]:
        return [each for each in self.nodes if each is not self.culprit and each not in self.victims]

    def log(self, node: Node, at: float, line: str, **values: object) -> None:
        """`line` is a level and a message, in which `<9-99>` is a number, `<id>` an id and `<a|b>` a choice."""
        if self.history <= at <= 0:
            known = {"topic": node.topic, "Topic": node.topic.title(), "port": node.port, "name": node.name}
            level, _, message = re.sub(
                r"<([^<>\s][^<>]*)>", self._fill, line.format(**known | values)
            ).partition(" ")
            node.records.append(Record(min(at + node.skew, 0), level, message))

    def _fill(self, match: re.Match[str]) -> str:
        if match[1] == "id":
            return f"{self.random.getrandbits(48):012x}"
        if "|" in match[1]:
            return self.random.choice(match[1].split("|"))
        low, high = match[1].split("-")
        return str(self.random.randint(int(low), int(high)))

    def moments(self, start: float, end: float, per_minute: float) -> list[float]:
        """The first at `start`, and the rest as independent requests arrive."""
        found = []
        while start < end:
            found.append(start)
            start += self.random.expovariate(per_minute / times.MINUTE)
        return found

    def repeat(
        self, node: Node, start: float, per_minute: float, line: str, end: float = 0, **values: object
    ) -> None:
        for at in self.moments(start, end, per_minute):
            self.log(node, at, line, **values)

    def set_unhealthy(self, node: Node, at: float, status: str, detail: str, *, still_works: float) -> None:
        """A health check notices some time after the fact."""
        node.stalls_at, node.still_works = at, still_works
        if status != "operational":
            node.status, node.detail, node.since = status, detail, min(at + self.random.uniform(5, 90), -1)

    def change(self, node: Node, at: float, summary: str, kind: str = "deploy") -> str:
        """Returns the new version."""
        version = f"{self.random.randint(1, 9)}.{self.random.randint(0, 40)}.{self.random.randint(0, 9)}"
        entry = {"service": node.name, "at": times.spell(round(at)), "kind": kind, "summary": summary}
        self.changes.append(entry | ({"version": version} if kind == "deploy" else {}))
        return version

    def deploy(self, node: Node, at: float, summary: str) -> None:
        version = self.change(node, at, summary)
        self.log(node, at, "INFO received SIGTERM, draining connections")
        self.log(node, at + 6, "INFO starting {name} version {version}", version=version)
        self.log(node, at + 9, "INFO listening on :{port}")
