"""A log in a few lines: its patterns, counted, with the new and severe ones first.

The work is bounded, so the lines are chosen: the newest, then older warnings and errors, then those at the
start of a flood, where its cause is most likely written.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import islice

from integrations.logs.levels import severity
from integrations.logs.reading import read, require_positive
from integrations.logs.records import Record
from integrations.logs.scan import Filter, Report, in_utc, show
from integrations.logs.source import LogSource
from integrations.logs.tally import Pattern, Tally

MAX_LINES = 10_000
MAX_SEVERE_LINES = 2_000
ONSET_STEPS, ONSET_LINES = 12, 300
WINDOW_SECONDS, BASELINE_SECONDS = 12, 5

_SEVERE = "warning"
_INSTANT = timedelta(microseconds=1)


@dataclass(frozen=True)
class Summary:
    patterns: list[Pattern]
    lines: int
    truncated: bool
    searched: str
    left_out: list[str]


def summarize(
    source: LogSource,
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    new_since: datetime | None = None,
    limit: int = 20,
) -> Summary:
    """The patterns between `since` and `until`. What is new is judged by the log before `new_since`."""
    require_positive(limit)
    window, new_since = Filter(since=in_utc(since), until=in_utc(until)), in_utc(new_since)
    report, tally = Report(WINDOW_SECONDS), Tally(new_since)
    sample = _Sample(source, report, tally.count)
    sample.newest(window)
    searched = f"Summarized {report.searched}{window.describe()}."
    if sample.unread:
        sample.onset(max(filter(None, (window.since, new_since)), default=None))
    if sample.capped:
        report.note(f"Counts and first times cover only {sample.describe()}.")
    if new_since and (window.since or sample.capped or report.stopped or source.loki):
        _read_baseline(source, new_since, tally, report)
    found = sorted(tally.patterns(), key=_importance, reverse=True)
    if len(found) > limit:
        report.note(f"Patterns not shown, being less telling: {len(found) - limit:,}.")
    truncated = sample.capped or report.stopped or len(found) > limit
    return Summary(found[:limit], sum(each.count for each in found), truncated, searched, report.left_out())


def _read_baseline(source: LogSource, new_since: datetime, tally: Tally, report: Report) -> None:
    """It has its own allowance of lines and time, which no flood after it can use up."""
    own = Report(BASELINE_SECONDS)
    sample = _Sample(source, own, tally.remember)
    sample.newest(Filter(until=new_since - _INSTANT))
    for note in own.notes:
        report.note(note)
    if sample.capped or own.stopped:
        extent = f"what could be read in {BASELINE_SECONDS} seconds" if own.stopped else sample.describe()
        report.note(f"Before {show(new_since)}, what is new was judged only by {extent}.")


def _importance(pattern: Pattern) -> tuple[bool, bool, bool, int, int]:
    """New faults, known errors, other news, then the rest; among equals, the worse and the more frequent."""
    level, new = severity(pattern.level), bool(pattern.new)
    return new and level >= severity(_SEVERE), level >= severity("error"), new, level, pattern.count


@dataclass
class _Sample:
    source: LogSource
    report: Report
    take: Callable[[Record], None]
    capped: bool = False
    unread: datetime | None = None  # even severe lines are missing, from here back
    onset_read: bool = False

    def newest(self, wanted: Filter) -> None:
        severe: list[datetime | None] = []
        records, last = read(self.source, wanted, self.report), None
        for last in islice(records, MAX_LINES):
            self.take(last)
            if severity(last.level) >= severity(_SEVERE):
                severe.append(last.time)
        self.capped = next(records, None) is not None
        if last and self.capped:
            # Many lines may share the time at which the reading ended. Those already taken are passed over.
            taken = sum(not last.time or (time is not None and time <= last.time) for time in severe)
            self._older_severe(replace(wanted, until=last.time or wanted.until, level=_SEVERE), taken)

    def _older_severe(self, wanted: Filter, taken: int) -> None:
        records, reached = read(self.source, wanted, self.report), None
        for record in islice(records, taken, taken + MAX_SEVERE_LINES):
            self.take(record)
            reached = record.time or reached
        self.unread = reached if next(records, None) else None

    def onset(self, start: datetime | None) -> None:
        """Halves the unread time, taking each early half that is quiet enough to be read whole."""
        if not (start and self.unread and start < self.unread):
            return
        end, flood = self.unread - _INSTANT, []
        for _ in range(ONSET_STEPS):
            middle = start + (end - start) / 2
            wanted = Filter(since=start, until=middle, level=_SEVERE)
            records = list(islice(read(self.source, wanted, self.report), ONSET_LINES))
            if len(records) == ONSET_LINES:
                end, flood = middle, records
                continue
            for record in records:
                self.take(record)
            start = middle + _INSTANT
            if start > end:
                break
        for record in flood:
            if record.time and record.time >= start:
                self.take(record)
        self.onset_read = True

    def describe(self) -> str:
        older = f"{MAX_SEVERE_LINES:,} older" if self.unread else "all older"
        onset = ", with a sample of the earliest" if self.onset_read else ""
        return f"the newest {MAX_LINES:,} lines and {older} warnings and errors{onset}"
