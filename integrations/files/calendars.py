"""An iCalendar file's events, with their repeats, exceptions and swaps worked out."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, tzinfo
from pathlib import Path
from typing import Any

import icalendar
import recurring_ical_events

from integrations.excerpts import one_line
from integrations.files.dates import zone_named
from integrations.files.text import MEGABYTE, FileError

MAX_CALENDAR_CHARACTERS = 10 * MEGABYTE
MAX_EVENTS = 50_000
FREQUENCIES = ("HOURLY", "DAILY", "WEEKLY", "MONTHLY", "YEARLY")

_LEVEL = re.compile(r"\s*\[L(\d{1,9})\]", re.IGNORECASE)


@dataclass(frozen=True)
class Event:
    line: int
    summary: str
    attendees: list[str]
    start: datetime
    end: datetime
    floating: bool  # the file gave it no time zone


def is_calendar(text: str) -> bool:
    return bool(re.match(r"\s*BEGIN:VCALENDAR", text, re.IGNORECASE))


def parse_calendar(path: Path, text: str, *, since: date, until: date, zone: tzinfo | None) -> list[Event]:
    """The events between two days. `zone` is for all-day events and for times that have none."""
    if len(text) > MAX_CALENDAR_CHARACTERS:
        raise FileError(path, f"the calendar is over the limit of {MAX_CALENDAR_CHARACTERS // MEGABYTE} MB.")
    events: list[Event] = []
    try:
        calendars = icalendar.Calendar.from_ical(_with_lines(text).encode(), multiple=True)
        if not calendars or not re.search(r"END:VCALENDAR\s*\Z", text[-1000:], re.IGNORECASE):
            raise FileError(path, "the calendar is empty or cut short: it must end with END:VCALENDAR.")
        for calendar in calendars:
            for event in _events(path, calendar, since, until, zone):
                events.append(event)
                _check_count(path, events)
    # The libraries meet a damaged file with any of these.
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise FileError(path, f"this is not valid iCalendar: {one_line(str(error))}") from None
    return events


def _check_count(path: Path, events: list[Event]) -> None:
    if len(events) > MAX_EVENTS:
        raise FileError(path, f"the calendar is over the limit of {MAX_EVENTS:,} shifts.")


def with_levels_applied(path: Path, events: list[Event]) -> list[Event]:
    """Grafana OnCall's rule: `[L1] bo` overrides `[L0] ann`, and an event with no level, while they overlap."""
    levels = defaultdict(list)
    for event in events:
        found = _LEVEL.match(event.summary)
        levels[int(found[1]) if found else 0].append(
            replace(event, summary=event.summary[found.end() :]) if found else event
        )
    left: list[Event] = []
    taken: list[datetime] = []  # by higher levels: a start, its end, the next start, and so on
    for level in sorted(levels, reverse=True):
        for event in levels[level]:
            first, last = bisect_right(taken, event.start), bisect_left(taken, event.end)
            edges = [event.start, *taken[first:last], event.end][first % 2 :]
            left += (replace(event, start=a, end=b) for a, b in zip(edges[::2], edges[1::2], strict=False))
            _check_count(path, left)
        for event in levels[level]:
            first, last = bisect_left(taken, event.start), bisect_right(taken, event.end)
            taken[first:last] = [
                edge for edge, index in ((event.start, first), (event.end, last)) if not index % 2
            ]
    return left


def _with_lines(text: str) -> str:
    """The parser keeps no line numbers, so each event is given its own as a property."""
    # An editor may leave spaces at the end of a line. Before a folded line's next part, they are text.
    lines = enumerate(re.sub(r"(?<! ) ++(?=\n(?![ \t]))", "", text).split("\n"), 1)
    return "\n".join(
        f"BEGIN:VEVENT\nX-LINE:{number}" if line.rstrip().upper() == "BEGIN:VEVENT" else line
        for number, line in lines
    ).strip()


def _events(path: Path, calendar: Any, since: date, until: date, zone: tzinfo | None) -> Iterator[Event]:
    for written in calendar.walk("VEVENT"):
        _check(path, written)
        written.setdefault("UID", f"line-{written['X-LINE']}")
    if "X-WR-TIMEZONE" in calendar:
        zone = zone_named(str(calendar["X-WR-TIMEZONE"]))
    query = recurring_ical_events.of(calendar)
    # A year at a time, so that a runaway rule is stopped before it fills the memory.
    seen = set()
    for year in range(since.year, until.year + 1):
        for event in query.between(max(since, date(year, 1, 1)), min(until, date(year + 1, 1, 1))):
            start, end = event["DTSTART"].dt, event["DTEND"].dt
            key = (int(event["X-LINE"]), start)
            if key in seen or str(event.get("STATUS", "")).upper() == "CANCELLED":
                continue
            seen.add(key)
            yield Event(
                line=key[0],
                summary=str(event.get("SUMMARY", "")),
                attendees=[re.sub("(?i)^mailto:", "", each) for each in _several(event.get("ATTENDEE", []))],
                start=_in_utc(start, zone),
                end=_in_utc(end, zone),
                floating=zone is None and getattr(start, "tzinfo", None) is None,
            )


def _check(path: Path, event: Any) -> None:
    """What the libraries would pass over, or put right by guessing."""

    def refuse(cause: str) -> FileError:
        return FileError(path, f"the event that starts here {cause}.", line=int(event["X-LINE"]))

    for name, problem in event.errors:
        raise refuse(f"has a bad {name or 'line'}: {one_line(problem)}")
    if "DTSTART" not in event:
        raise refuse("has no DTSTART")
    for value in (event[name] for name in ("DTSTART", "DTEND") if name in event):
        if "TZID" in value.params and isinstance(value.dt, datetime) and value.dt.tzinfo is None:
            raise refuse(f"is in the unknown time zone {one_line(value.params['TZID'], 80)!r}")
    if "DTEND" in event and _in_utc(event["DTEND"].dt, UTC) < _in_utc(event["DTSTART"].dt, UTC):
        raise refuse("ends before it starts")
    for rule in _several(event.get("RRULE", [])):
        too_fine = len(rule.get("BYMINUTE", [])) > 1 or len(rule.get("BYSECOND", [])) > 1
        if too_fine or rule.get("FREQ", [""])[0] not in FREQUENCIES or rule.get("INTERVAL", [1])[0] < 1:
            raise refuse("must repeat no more often than hourly")


def _several(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _in_utc(value: date, zone: tzinfo | None) -> datetime:
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone or UTC)).astimezone(UTC)
