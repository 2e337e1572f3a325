"""What was read about an incident, as plain data. The rest of diagnosis is a pure function of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from diagnosis.names import Names
from diagnosis.window import Window
from integrations.datastores.states import State
from integrations.kubernetes.standing import Standing
from integrations.logs.records import Record

UNWELL = ("down", "failing", "degraded")


@dataclass
class Sample:
    """A log around the incident."""

    records: list[Record] = field(default_factory=list)  # oldest first
    spans: list[tuple[datetime, datetime]] = field(default_factory=list)  # of a busy log: times read whole
    level: str | None = None  # of a busy log: the least level that was looked for throughout
    glimpses: list[Record] = field(default_factory=list)  # of a busy log: a few older lines of any level
    notes: list[str] = field(default_factory=list)
    cut_short: bool = False

    @cached_property
    def times(self) -> list[datetime]:
        """Empty for a log in which most lines have none."""
        times = [record.time for record in self.records if record.time]
        return sorted(times) if 2 * len(times) >= len(self.records) else []


@dataclass(frozen=True)
class Series:
    name: str  # of its query, in the services file
    kind: str | None  # only if the file states it
    labels: str  # what tells it from the other series of its query
    times: list[float]  # Unix times, oldest first and unevenly spaced
    values: list[float]


@dataclass(frozen=True)
class SeenChange:
    kind: str
    version: str
    summary: str
    time: datetime
    replaced: str | None = None  # of a scaling: the version in the one before it


@dataclass(frozen=True)
class SeenIncident:
    id: str
    title: str
    summary: str
    opened: datetime
    ended: datetime | None
    cause: str = ""  # as a person recorded it


@dataclass(frozen=True)
class SeenCause:
    """As a person recorded it."""

    service: str
    text: str
    author: str


@dataclass
class Seen:
    """One service."""

    name: str
    depends_on: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)  # its sections in the services file
    addresses: list[str] = field(default_factory=list)
    health_path: str = ""
    status: str = "unknown"  # its condition
    detail: str = ""
    probed: bool = False  # the status is fresh from its health check
    down_since: datetime | None = None  # as recorded
    examined: bool = False  # its log and its health check had their turn
    log: Sample | None = None
    series: list[Series] = field(default_factory=list)
    workload: Standing | None = None
    datastore: State | None = None
    inspected: datetime | None = None  # when the datastore answered
    alerts: list[str] = field(default_factory=list)  # their names, oldest first
    changes: list[SeenChange] = field(default_factory=list)  # newest first
    incidents: list[SeenIncident] = field(default_factory=list)  # others than this one, newest first
    gaps: list[str] = field(default_factory=list)
    failed: bool = False  # a source that it has could not be read, or not to the end

    @property
    def unwell(self) -> bool:
        return self.status in UNWELL


@dataclass
class Snapshot:
    window: Window
    origin: str = ""  # the service on which the trouble was noticed, if any
    incident: str | None = None
    text: str = ""  # what the incident says
    over: bool = False  # the incident is resolved, or its alerts have cleared
    firing: bool = False  # one of its alerts is
    recorded: SeenCause | None = None
    services: dict[str, Seen] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)

    @cached_property
    def names(self) -> Names:
        return Names(self.services)

    @cached_property
    def named(self) -> list[str]:
        """The other services that the incident names."""
        spelt = (name for name, _, in_full in self.names.find(self.text) if in_full and name != self.origin)
        return list(dict.fromkeys(spelt))

    @cached_property
    def calls(self) -> dict[str, list[str]]:
        return {name: each.depends_on for name, each in self.services.items()}

    @cached_property
    def callers(self) -> dict[str, list[str]]:
        callers: dict[str, list[str]] = {name: [] for name in self.services}
        for name, called in self.calls.items():
            for other in called:
                callers[other].append(name)
        return callers

    def below(self, name: str) -> list[str]:
        """What it calls, directly or not."""
        return reachable([name], self.calls)[1:]

    def above(self, name: str) -> list[str]:
        return reachable([name], self.callers)[1:]


def reachable(start: Iterable[str], edges: Mapping[str, Iterable[str]]) -> list[str]:
    """Nearest first, beginning with the start."""
    found = list(dict.fromkeys(start))
    seen = set(found)
    for name in found:
        fresh = [other for other in edges.get(name, ()) if other not in seen]
        seen.update(fresh)
        found += fresh
    return found
