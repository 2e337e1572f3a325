"""The one shape in which every detector reports."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import Enum, auto

from approvals.operations.base import CauseKind
from diagnosis.mechanisms import Mechanism
from diagnosis.results import Source
from diagnosis.snapshot import Series

TROUBLED = 0.2  # the least combined size at which a service counts as showing trouble
SERIOUS = 0.65
CLOCK_SLACK = timedelta(minutes=1)


class Direction(Enum):
    LOCAL = auto()  # nothing that the service calls can bring it about
    OWN = auto()  # it reads like the service's own failing
    SYMPTOM = auto()  # it shows trouble, and not whose


@dataclass(frozen=True)
class Anomaly:
    service: str
    source: Source
    size: float  # from 0 to 1. With 0, it is something that looks suspicious and was set aside
    text: str
    says: str = ""  # completes "SERVICE …", if it can stand as the reason
    kind: CauseKind = "unknown"
    direction: Direction = Direction.SYMPTOM
    points_at: Mapping[str, float] = field(default_factory=dict)  # other services, and how firmly
    # How much of it these can explain, by their metrics.
    at_most: Mapping[str, float] = field(default_factory=dict)
    outward: bool = False  # it is about a call, perhaps without saying to what
    certainty: float = 1  # that it belongs to this incident. Its size allows for that already
    mechanism: Mechanism | None = None
    told: bool = False  # the mechanism is that of what it called
    onset: datetime | None = None
    last: datetime | None = None
    ongoing: bool | None = True  # None for an alert, which fires on for a while after a cure
    line: str | None = None  # from a log, exactly
    series: Series | None = None  # that shows it
    arguments: Mapping[str, object] = field(default_factory=dict)  # what a remedy would need, such as a `pid`


Found = Mapping[str, list[Anomaly]]  # by service


def combined(sizes: Iterable[float]) -> float:
    """Combines independent signs as probabilities. The result stays below 1."""
    return 1 - math.prod(1 - min(size, 0.95) for size in sizes)


def trouble(anomalies: Iterable[Anomaly]) -> float:
    return combined(each.size for each in anomalies)


def onset(anomalies: list[Anomaly], enough: float = SERIOUS) -> datetime | None:
    """When the trouble began. No small sign dates it, nor a caller's word where it shows enough itself."""
    own = [each for each in anomalies if each.source != "blame"]
    shows = trouble(each for each in own if each.onset) >= enough
    dated = [(each.onset, each.size) for each in (own if shows else anomalies) if each.onset and each.size]
    largest = max((size for _, size in dated), default=0)
    return min((at for at, size in dated if size >= largest / 3), default=None)


def pointed_at(anomalies: Iterable[Anomaly]) -> dict[str, float]:
    firmest: dict[str, float] = {}
    for each in anomalies:
        for name, firmness in each.points_at.items():
            firmest[name] = max(firmness, firmest.get(name, 0))
    return firmest
