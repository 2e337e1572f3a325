"""A Loki selector's records, newest first. Loki narrows the search, and `Filter` decides what matches."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from integrations.errors import IntegrationError
from integrations.logs import levels
from integrations.logs.loki_api import LEVEL_LABELS, Loki, Row, quote
from integrations.logs.parsing.carriers import Raw, unwrap
from integrations.logs.parsing.layouts import postgres_label
from integrations.logs.parsing.lines import clean
from integrations.logs.parsing.stamps import Calendar
from integrations.logs.parsing.traces import ANNOUNCES, ordinary
from integrations.logs.records import Record, assemble
from integrations.logs.scan import Filter, Report, show
from integrations.logs.source import LogSource

DEFAULT_HOURS = 24  # searched when no start is given
MAX_HOURS = 720  # Loki refuses more than 721 by default
SILENT_DAYS = 7  # a selector with no line for so long is taken for a mistake
PAGE_LINES = 1000
MAX_PAGES = 50
MAX_TRACE_LOOKUPS = 25
TRACE_SPAN = timedelta(seconds=1)  # the lines of one trace arrive within this time

_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)


class _Placed(NamedTuple):
    time: datetime
    stream: str
    record: Record


def read(source: LogSource, wanted: Filter, report: Report) -> Iterator[Record]:
    reader = _Reader(source, wanted, report)
    empty = True
    for record in reader.records():
        empty = False
        if wanted.accepts(record, report):
            yield record
    if empty and not report.stopped and not reader.last_line_near(reader.end):
        reader.require_lines()


def check(source: LogSource) -> str:
    reader = _Reader(source, Filter(), Report())
    last = show(reader.require_lines())
    return f"Can read {reader.selector} in {reader.loki.name}; its last line is from {last}."


class _Reader:
    def __init__(self, source: LogSource, wanted: Filter, report: Report) -> None:
        self.loki, self.selector = Loki(), (source.loki or "").strip()
        self.wanted, self.report = wanted, report
        self.now = datetime.now(UTC)
        self.calendar = Calendar(source.zone, self.now)
        until = max(min(wanted.until or self.now, self.now), _EPOCH + timedelta(hours=MAX_HOURS))
        since = wanted.since or until - timedelta(hours=DEFAULT_HOURS)
        if not wanted.since:
            report.note(f"Loki was read only for the {DEFAULT_HOURS} hours before {show(until)}.")
        elif until - since > timedelta(hours=MAX_HOURS):
            since = until - timedelta(hours=MAX_HOURS)
            report.note(f"Loki was read only for the {MAX_HOURS} hours before {show(until)}.")
        self.start, self.end = min(since, until), until
        report.searched = f"{self.selector} in Loki"

    def records(self) -> Iterator[Record]:
        queries = self._queries()
        if queries == [self.selector]:
            return self._joined(self._pages(self.selector))
        found = [(row for page in self._pages(query) for row in page) for query in queries]
        return self._completed(heapq.merge(*found, key=lambda row: -row.nanoseconds))

    def last_line_near(self, moment: datetime) -> datetime | None:
        reach = timedelta(days=SILENT_DAYS)
        rows = self._fetch(moment - reach, min(moment + reach, self.now), 1)
        return _time(rows[0]) if rows else None

    def require_lines(self) -> datetime:
        if last := self.last_line_near(self.now):
            return last
        raise IntegrationError(
            f"{self.loki.name} has no line for {self.selector} in the last {SILENT_DAYS} days. "
            "Check the service's `logs.loki`, and LOKI_TENANT."
        )

    def _fetch(self, start: datetime, end: datetime, limit: int) -> list[Row]:
        return self.loki.rows(self.selector, _nanoseconds(start), _nanoseconds(end + _MICROSECOND), limit)

    def _queries(self) -> list[str]:
        query, level = self.selector, self.wanted.level
        if self.wanted.query:
            # No filter by level here: a trace's level and the words sought stand in different lines.
            return [f"{query} |~ {quote(self.wanted.query_pattern)}"]
        if not level or not (hint := levels.hint(level)):
            return [query]
        # The level is in the line or, as OpenTelemetry sends it, only in a label.
        words = quote(f"(?i)({'|'.join(levels.words_from(level))})[1-4]?")
        labelled = " or ".join(f"{label}=~{words}" for label in LEVEL_LABELS)
        return [f"{query} |~ {quote(hint)}", f"{query} !~ {quote(hint)} | {labelled}"]

    def _pages(self, query: str) -> Iterator[list[Row]]:
        start, end = _nanoseconds(self.start), _nanoseconds(self.end + _MICROSECOND)
        seen: set[Row] = set()
        for _ in range(MAX_PAGES):
            if start >= end or self.report.out_of_time():
                return
            rows = self.loki.rows(query, start, end, PAGE_LINES)
            for warning in self.loki.warnings:
                self.report.note(f"Loki warned: {warning}")
            yield [row for row in rows if row not in seen]
            if len(rows) < PAGE_LINES:
                return
            # A page may end among lines of the same instant, so that instant is asked for again.
            oldest = rows[-1].nanoseconds
            seen, end = {row for row in rows if row.nanoseconds == oldest}, oldest + 1
            if rows[0].nanoseconds == oldest:
                self.report.note(f"Of the lines that share one instant, only {PAGE_LINES:,} were read.")
                end = oldest
        self.report.stop(f"after {MAX_PAGES * PAGE_LINES:,} lines from Loki")

    def _joined(self, pages: Iterable[list[Row]]) -> Iterator[Record]:
        """Every line. Those near a page's old end wait for the next page, where their trace may begin."""
        waiting: list[Row] = []
        done = self.end
        for page in pages:
            waiting += page
            if len(page) > PAGE_LINES // 2 and (edge := _time(page[-1]) + TRACE_SPAN) < done:
                yield from (each.record for each in self._assemble(waiting) if edge < each.time <= done)
                waiting, done = [row for row in waiting if _time(row) <= edge + TRACE_SPAN], edge
        yield from (each.record for each in self._assemble(waiting) if each.time <= done)

    def _completed(self, hits: Iterable[Row]) -> Iterator[Record]:
        """Matching lines. For one that may be part of a trace, the lines around it are fetched."""
        lookups, given = 0, set()
        around: list[_Placed] = []
        covered = self.end + _MICROSECOND
        for hit in hits:
            for placed in self._assemble([hit]):
                if _may_be_in_trace(placed.record):
                    if (
                        placed.time < covered
                        and lookups < MAX_TRACE_LOOKUPS
                        and not self.report.out_of_time()
                    ):
                        lookups, covered = lookups + 1, placed.time - TRACE_SPAN
                        rows = self._fetch(covered - TRACE_SPAN, placed.time + TRACE_SPAN, PAGE_LINES)
                        around = self._assemble(rows)
                    placed = self._holding(placed, around)
                if placed not in given:
                    yield placed.record
                if "\n" in placed.record.text:
                    given.add(placed)

    def _holding(self, line: _Placed, around: list[_Placed]) -> _Placed:
        for each in around:
            near = each.stream == line.stream and line.time - TRACE_SPAN <= each.time <= line.time
            if near and line.record.text in map(str.rstrip, each.record.text.split("\n")):
                return each
        if line.record.level or not ordinary(line.record.text):
            self.report.note("Some lines from Loki may be shown without the rest of their stack trace.")
        return line

    def _assemble(self, rows: list[Row]) -> list[_Placed]:
        streams: dict[str, list[Raw]] = defaultdict(list)
        for row in reversed(rows):
            raws = (unwrap(line, self.calendar) for line in clean(row.text).rstrip("\n").split("\n"))
            streams[row.stream] += [
                raw._replace(time=_time(row), level=raw.level or row.level) for raw in raws
            ]
        placed = [
            _Placed(record.time or _EPOCH, stream, record)
            for stream, raws in streams.items()
            for record in assemble(raws, self.calendar)
        ]
        return sorted(placed, key=lambda each: each.time)[::-1]


def _may_be_in_trace(record: Record) -> bool:
    if "\n" in record.text or record.text.startswith("{"):
        return False
    continued = ANNOUNCES.match(record.text) or postgres_label(record.text)
    return bool(continued) or not ordinary(record.text) or record.level not in ("debug", "info")


def _time(row: Row) -> datetime:
    return _EPOCH + row.nanoseconds // 1000 * _MICROSECOND


def _nanoseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND * 1000
