"""The stretch of time that a diagnosis is about."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

BASELINE = timedelta(hours=24)  # what is usual is learnt from at most this much
LEAD = timedelta(hours=1)  # how long a fault may take to be noticed
FOLLOW = timedelta(hours=1)


@dataclass(frozen=True)
class Window:
    noticed: datetime
    until: datetime
    settled: datetime | None = None  # when the last incident before it was cured

    @classmethod
    def around(cls, opened: datetime, resolved: datetime | None, now: datetime) -> Self:
        """A clock that runs ahead can date an incident, and its log lines, in the future."""
        until = opened + FOLLOW if opened > now else min(opened + FOLLOW, now)
        return cls(opened, min(until, resolved) if resolved and resolved > opened else until)

    @property
    def since(self) -> datetime:
        return self.noticed - LEAD


def clock(time: datetime) -> str:
    return f"{time:%H:%M:%S} UTC"


def day_and_clock(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"


def span(length: timedelta) -> str:
    seconds = abs(length.total_seconds())
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"
