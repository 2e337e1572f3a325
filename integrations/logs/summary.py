"""A log in a few lines: its patterns, counted, with the new and severe ones first."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import islice

from integrations.logs import patterns
from integrations.logs.excerpt import excerpt
from integrations.logs.levels import severity
from integrations.logs.reading import read, require_positive
from integrations.logs.records import Record
from integrations.logs.scan import Filter, Report, in_utc
from integrations.logs.source import LogSource

MAX_LINES = 20_000
MAX_SEVERE_LINES = 5_000  # warnings and worse, read on beyond MAX_LINES
MAX_PATTERN_CHARS = 300
MAX_EXAMPLE_CHARS = 2000

_INSTANT = timedelta(microseconds=1)


@dataclass(frozen=True)
class Pattern:
    pattern: str
    count: int
    first: datetime | None
    last: datetime | None
    level: str | None
    example: str
    new: bool | None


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
    """The patterns between `since` and `until`. What is new is judged against the log before `new_since`."""
    require_positive(limit)
    window, new_since = Filter(since=in_utc(since), until=in_utc(until)), in_utc(new_since)
    report, tally = Report(), Tally()
    reached = _sample(source, window, report, tally, window)
    searched = f"Summarized {report.searched}{window.describe()}."
    edge = reached or window.since
    if new_since and edge:
        # The baseline has its own allowance of lines and time, so that a flood cannot use it up.
        earlier, baseline = Report(), Filter(until=min(new_since, edge) - _INSTANT)
        _sample(source, baseline, earlier, tally, window)
    found = sorted(tally.patterns(new_since), key=_importance, reverse=True)
    if len(found) > limit:
        report.note(f"{len(found) - limit:,} less telling patterns are not shown.")
    truncated = bool(reached) or report.stopped or len(found) > limit
    return Summary(found[:limit], sum(each.count for each in found), truncated, searched, report.left_out())


def _sample(
    source: LogSource, wanted: Filter, report: Report, tally: "Tally", window: Filter
) -> datetime | None:
    reached = None
    for count, record in enumerate(islice(read(source, wanted, report), MAX_LINES + 1)):
        if count == MAX_LINES:
            report.note(f"Only the newest {MAX_LINES:,} lines were counted.")
            return reached
        tally.add(record, counted=window.accepts(record, Report()))
        reached = record.time or reached
    return None


def _importance(pattern: Pattern) -> tuple[bool, bool, int, int]:
    return (
        severity(pattern.level) >= severity("error"),
        bool(pattern.new),
        severity(pattern.level),
        pattern.count,
    )


@dataclass
class _Count:
    example: str = ""
    count: int = 0
    times: list[datetime] = field(default_factory=list)
    earliest: datetime | None = None


class Tally:
    def __init__(self) -> None:
        self.shapes: dict[tuple[str | None, patterns.Shape], _Count] = defaultdict(_Count)

    def add(self, record: Record, *, counted: bool = True) -> None:
        each = self.shapes[record.level, patterns.shape(record.message)]
        if record.time:
            each.earliest = min(each.earliest or record.time, record.time)
        if counted:
            each.count += 1
            each.example = each.example or excerpt(record.text, limit=MAX_EXAMPLE_CHARS)
            each.times += [record.time] if record.time else []

    def patterns(self, new_since: datetime | None) -> Iterable[Pattern]:
        general = patterns.generalize(shape for _, shape in self.shapes)
        groups = defaultdict(list)
        for (level, shape), each in self.shapes.items():
            groups[level, general[shape]].append(each)
        compared = new_since and any(e.earliest and e.earliest < new_since for e in self.shapes.values())
        for (level, shape), group in groups.items():
            if count := sum(each.count for each in group):
                times = [time for each in group for time in each.times]
                earliest = min((each.earliest for each in group if each.earliest), default=None)
                yield Pattern(
                    excerpt(patterns.render(shape), limit=MAX_PATTERN_CHARS),
                    count,
                    min(times, default=None),
                    max(times, default=None),
                    level,
                    next(each.example for each in group if each.count),
                    earliest >= new_since if compared and earliest and new_since else None,
                )
