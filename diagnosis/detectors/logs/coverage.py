"""Whether the logs cover the time of the incident, and which time to judge them by if none does."""

from collections.abc import Iterator
from datetime import datetime

from diagnosis.detectors.logs.trends import RECENT
from diagnosis.snapshot import Seen, Snapshot
from diagnosis.window import LEAD, Window, day_and_clock


def overlaps(times: list[datetime], window: Window) -> bool:
    return bool(times) and times[-1] >= window.since and times[0] <= window.until


def logs_miss_incident(snapshot: Snapshot) -> bool:
    timed = [seen.log.times for seen in snapshot.services.values() if seen.log and seen.log.times]
    return bool(timed) and not any(overlaps(times, snapshot.window) for times in timed)


def window_for(snapshot: Snapshot) -> Window:
    """The incident's, or else the end of the logs that come nearest to it."""
    if not logs_miss_incident(snapshot):
        return snapshot.window
    ends = [seen.log.times[-1] for seen in snapshot.services.values() if seen.log and seen.log.times]
    end = min(ends, key=lambda end: abs(end - snapshot.window.noticed))
    end = max(other for other in ends if other <= end + LEAD)
    return Window(end - RECENT / 2, end)


def gaps(seen: Seen, window: Window) -> Iterator[str]:
    if not seen.log:
        return
    name, times = seen.name, seen.log.times
    yield from (f"The log of {name}: {note}" for note in seen.log.notes)
    if not seen.log.records:
        yield f"The log of {name} gave no lines."
    elif not times:
        yield f"The log of {name} has no times, so only the order of its lines was used."
    elif not overlaps(times, window):
        edge = f"ends at {day_and_clock(times[-1])}" if times[-1] < window.since else "begins later"
        yield f"The log of {name} does not cover the time in question: it {edge}."
