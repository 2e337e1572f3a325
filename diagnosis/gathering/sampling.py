"""Reads a log around an incident, in bounded time whatever its size.

A small log is read whole. Of a busy one, slices are read: short ones near the incident, long ones further off.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice, pairwise

from diagnosis.snapshot import Sample
from diagnosis.window import BASELINE, Window
from integrations.logs import LogSource
from integrations.logs.reading import read
from integrations.logs.records import Record
from integrations.logs.scan import Filter, Report

NEWEST_RECORDS = 5000
FEWEST_RECORDS = 200  # these are read however old they are
SLICE_RECORDS = 250
SLICE_MINUTES = (-360, -120, -60, -30, -15, -10, -5, -2, 0, 2, 5, 15, 30, 60)
ONSET_STEPS = 8

_INSTANT = timedelta(microseconds=1)


def take(source: LogSource, window: Window, seconds: float) -> Sample:
    report = Report(seconds)
    newest = _newest(source, Filter(until=window.until), window, report)
    # With no times, or only later ones, the log's end is the best there is.
    if report.untimed > len(newest) or not (newest or report.stopped):
        report.untimed = 0
        newest = _newest(source, Filter(), window, report) or newest
    sample = Sample(newest[::-1])
    times = [record.time for record in newest if record.time]
    if len(newest) == NEWEST_RECORDS and times and min(times) <= window.until:
        _Slicer(source, report, sample).read(window, min(times), max(times))
    report.untimed = 0
    sample.notes, sample.cut_short = report.left_out(), report.stopped
    return sample


def _newest(source: LogSource, wanted: Filter, window: Window, report: Report) -> list[Record]:
    records: list[Record] = []
    for record in islice(read(source, wanted, report), NEWEST_RECORDS):
        if len(records) >= FEWEST_RECORDS and record.time and record.time < window.noticed - BASELINE:
            break
        records.append(record)
    return records


@dataclass
class _Slicer:
    source: LogSource
    report: Report
    sample: Sample
    began_by: datetime | None = None

    def read(self, window: Window, reached: datetime, last: datetime) -> None:
        edges = [window.noticed + timedelta(minutes=minutes) for minutes in SLICE_MINUTES]
        slices = list(pairwise([*(edge for edge in edges if edge < reached), reached]))
        if not slices:
            return
        sample = self.sample
        if 2 * sum(bool(record.level) for record in sample.records) > len(sample.records):
            sample.level = "warning"
        slices = [(start, end) for start, end in slices if self._has_lines(end)]
        for _, end in slices:
            lines = read(self.source, Filter(until=end - _INSTANT), self.report)
            sample.glimpses += reversed(list(islice(lines, SLICE_RECORDS // 5)))
        sample.spans.append((reached, last))
        unread = {}
        for start, end in sorted(slices, key=lambda each: abs(each[1] - window.noticed)):
            unread[start] = self._slice(start, end)
        floods = [(start, end) for start, end in sorted(unread.items()) if end > start]
        if floods:
            self._onset(*floods[0])
            self.report.note("It is too busy to read whole, so counts come from a sample.")
        sample.spans.sort()
        sample.records.sort(key=lambda record: record.time or reached)

    def _has_lines(self, until: datetime) -> bool:
        if (not self.began_by or until < self.began_by) and not self.report.out_of_time():
            found = next(read(self.source, Filter(until=until - _INSTANT), self.report), None)
            self.began_by = until if found else self.began_by
        return bool(self.began_by and self.began_by <= until)

    def _slice(self, start: datetime, end: datetime, *, only_whole: bool = False) -> datetime:
        """Reads back from `end`, and says how far it got."""
        if self.report.out_of_time():
            return end
        wanted = Filter(since=start, until=max(start, end - _INSTANT), level=self.sample.level)
        records = list(islice(read(self.source, wanted, self.report), SLICE_RECORDS))
        whole = len(records) < SLICE_RECORDS and not self.report.stopped
        if only_whole and not whole:
            return end
        oldest = min((record.time for record in records if record.time), default=end)
        self.sample.records += reversed(records)
        # Time before the log began must not pass for time in which all was well.
        self.sample.spans.append((start if whole and self._has_lines(start) else oldest, end))
        return start if whole else oldest

    def _onset(self, start: datetime, end: datetime) -> None:
        """Closes in on the start of a flood, where its cause is most likely written."""
        for _ in range(ONSET_STEPS):
            middle = start + (end - start) / 2
            if self._slice(start, middle, only_whole=True) == start:
                start = middle
            else:
                end = middle
        self._slice(start, end)
