"""Telling the two passes of the hour that repeats when clocks go back, in a log whose stamps name no zone.

The file is read backwards, so the second pass comes first, and it lasts until the stamps jump.
"""

from collections.abc import Callable
from dataclasses import replace
from datetime import MAXYEAR, UTC, datetime, timedelta
from typing import NamedTuple

from integrations.logs.parsing.stamps import Calendar
from integrations.logs.scan import Filter

HOUR = timedelta(hours=1)
DISORDER = timedelta(minutes=1)  # threads may write so far out of order
BUSY_BYTES = 4096  # so much text between two stamps within DISORDER is taken to hold no jump
SEASON = timedelta(days=30)  # clocks do not go back and forward again within this time


class _Mark(NamedTuple):
    place: int
    first: datetime
    second: datetime  # the same as `first`, except in the repeated hour

    @property
    def repeated(self) -> bool:
        return self.second > self.first


class Passes:
    """Takes a file's blocks from the last to the first."""

    def __init__(
        self, calendar: Calendar, wanted: Filter, time_of: Callable[[bytes, Calendar], datetime | None]
    ) -> None:
        self.calendars = (calendar, replace(calendar, fold=1))
        self.wanted, self.time_of = wanted, time_of
        self.fold = 0
        self.later: _Mark | None = None
        self.unsettled: _Mark | None = None

    def may_repeat(self, one: datetime, other: datetime) -> bool:
        start, end = min(one, other), max(one, other)
        zone = self.calendars[0].zone
        if end.year == MAXYEAR:
            return False
        if end - start > SEASON:
            start, end = (datetime(end.year, month, 1, tzinfo=UTC) for month in (1, 7))
        return (start - HOUR).astimezone(zone).utcoffset() != (end + HOUR).astimezone(zone).utcoffset()

    def split(self, block: bytes) -> list[tuple[bytes, Calendar]]:
        """The block's parts, last first, each with the calendar that dates it."""
        parts, end, later_place = [], len(block), None
        for mark in reversed(self._marks(block)):
            fold = self._fold_at(mark)
            if fold != self.fold and later_place:
                parts.append((block[later_place:end], self.calendars[self.fold]))
                end = later_place - 1
            self.fold, self.later, later_place = fold, mark, mark.place
        return [*parts, (block[:end], self.calendars[self.fold])]

    def finish(self) -> None:
        """Called where the repeated hour begins, or the file."""
        mark, self.unsettled = self.unsettled, None
        if mark and not (self.wanted.too_new(mark.first - HOUR) or self.wanted.too_old(mark.second + HOUR)):
            calendar = self.calendars[0]
            calendar.note(
                f"{mark.first.astimezone(calendar.zone):%Y-%m-%d %H:%M} is ambiguous, as clocks went back. "
                "Lines of that hour were dated in its second pass, and may be an hour older."
            )

    def _fold_at(self, mark: _Mark) -> int:
        later = self.later
        if mark.repeated and later and later.repeated and abs(later.first - mark.first) < 2 * HOUR:
            if mark.first - later.first <= DISORDER:
                return self.fold
            self.unsettled = None
            return 0
        self.finish()
        if not mark.repeated:
            return self.fold
        changed = self.calendars[0].written_by
        if mark.first - DISORDER <= changed < mark.second - DISORDER:
            return 0
        self.unsettled = None if abs(changed - mark.second) <= DISORDER else mark
        return 1

    def _marks(self, block: bytes) -> list[_Mark]:
        """The first and last stamps, and enough between them to show every jump near a change of the clocks."""
        first = self._next(block, 0, len(block))
        return [first, *self._between(block, first, len(block), None)] if first else []

    def _between(self, block: bytes, before: _Mark, end: int, after: _Mark | None) -> list[_Mark]:
        """Marks beyond `before` and up to `end`. `after` is the next stamp from there, if the block has one."""
        start = block.find(b"\n", before.place, end) + 1
        if not 0 < start < end:
            return []
        if after:
            busy = end - start > BUSY_BYTES and abs(after.first - before.first) <= DISORDER
            if busy or not self.may_repeat(before.first, after.first):
                return []
        middle = max(start, block.rfind(b"\n", start, (start + end) // 2) + 1)
        mark = self._next(block, middle, end)
        earlier = self._between(block, before, middle, mark or after)
        return [*earlier, mark, *self._between(block, mark, end, after)] if mark else earlier

    def _next(self, block: bytes, place: int, end: int) -> _Mark | None:
        while place < end:
            stop = block.find(b"\n", place, end)
            stop = end if stop < 0 else stop
            if first := self.time_of(block[place:stop], self.calendars[0]):
                return _Mark(place, first, self.time_of(block[place:stop], self.calendars[1]) or first)
            place = stop + 1
        return None
