"""One file's records, newest first. Bytes are filtered in bulk, and only what may match is parsed."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import re2

from integrations.logs.blocks import HEAD_BYTES, MAX_LINE_BYTES, Blocks, without_colour
from integrations.logs.levels import severity
from integrations.logs.parsing.carriers import Raw, unwrap
from integrations.logs.parsing.stamps import Calendar
from integrations.logs.parsing.traces import ANNOUNCES, ordinary
from integrations.logs.records import LOOSE_LINES, Record, assemble
from integrations.logs.repeated_hour import Passes
from integrations.logs.scan import Filter, Report
from integrations.logs.source import LogSource

PARSE_BYTES = 2048  # a block that may match is halved down to this size
DISORDER_BYTES = 4 * 1024 * 1024  # how far beyond either end of the time range lines are still looked for
MAX_RECORD_BYTES = 2 * MAX_LINE_BYTES
MAX_RECORD_LINES = 20_000
PROBED_LINES = 20  # looked at for a stamp
SURVEYED_PLACES = 16  # in a file whose stamps can be read in several ways

# In container logs a fragment's end or an escaped colour may stand in the middle of the words searched for.
_INTERRUPTED_CRI = re2.compile(rb"std(out|err) P ")
_INTERRUPTED_DOCKER = re2.compile(rb'([^n]|[^\\]n|\\\\n)","stream"|\\u00(1b|00)')
_SLOW_QUERY = re.compile(rb";\r?\n(# (?:Time|User@Host): )")
_SLOW_QUERY_TIME = re.compile(r"# Time: (.*)|SET .*timestamp=(\d+)")
_SPREAD_JSON = re.compile(rb'\s*+(?:\[\s*+)?\{\r?\n\s*+"|\[\{"')
_UNKNOWN = "?"


class Step(NamedTuple):
    """How far back the reading has come, and the match found there, if any."""

    position: datetime
    record: Record | None = None


class LogFile:
    def __init__(self, path: Path, source: LogSource, report: Report) -> None:
        self.path, self.report = path, report
        self.calendar = Calendar(
            source.zone,
            datetime.fromtimestamp(path.stat().st_mtime, UTC),
            source.date_order,
            survey=lambda calendar: [*filter(None, (self._time(line, calendar) for line in self._surveyed))],
            note=lambda text: report.note(f"{path.name}: {text}"),
        )
        self.blocks = Blocks(path, report)
        head = self.blocks.head
        if _SPREAD_JSON.match(head):
            self.calendar.note(
                "it is not JSON with one object a line, so its times and levels may be missed."
            )
        self._slow_queries = b"\n# Query_time: " in head
        self.began = self._first_time(head, 0, replace(self.calendar, fold=1))  # at the latest
        self._interrupted = None
        if head.startswith(b'{"log":'):
            self._interrupted = _INTERRUPTED_DOCKER
        elif (first := self._raw(head.partition(b"\n")[0])).time and not first.header:
            self._interrupted = _INTERRUPTED_CRI

    def steps(self, wanted: Filter) -> Iterator[Step]:
        """A step with no record reports progress, so that a merge of several files can switch to another."""
        position, too_old = self.calendar.written_by, 0
        for block, began in self._dated(self._whole_records(self._end(wanted)), wanted):
            outside = self._outside(block, began, wanted)
            too_old = too_old + len(block) if outside and began and wanted.too_old(began) else 0
            if too_old > DISORDER_BYTES:
                return
            for piece in () if outside else self._pieces(block, wanted):
                records = assemble(map(self._raw, piece.split(b"\n")), self.calendar)
                for step in _newest_first(records, position):
                    position = step.position
                    if step.record and wanted.accepts(step.record, self.report):
                        yield step
            position = began or position
            yield Step(position)

    def _dated(self, blocks: Iterator[bytes], wanted: Filter) -> Iterator[tuple[bytes, datetime | None]]:
        """Each block and its first time. Sets the calendar to the block's pass of a repeated hour."""
        passes, later = Passes(self.calendar, wanted, self._time), None
        for block in blocks:
            began = self._first_time(block)
            later = later or self._last_time(block) or self.calendar.written_by
            if began and passes.may_repeat(began, later):
                parts = passes.split(block)
                if self.blocks.head.startswith(block[:HEAD_BYTES].rstrip()):
                    passes.finish()
                for part, self.calendar in parts:
                    yield part, self._first_time(part)
            else:
                passes.finish()
                yield block, began
            later = began or later
        passes.finish()

    @cached_property
    def _surveyed(self) -> list[bytes]:
        """Some lines from all over the file, in order. Of an archive, only from its start."""
        size = 0 if self.blocks.packed else self.path.stat().st_size
        last = (size - HEAD_BYTES + 1) // 2 * 2  # even, for UTF-16
        step = max(HEAD_BYTES, last // SURVEYED_PLACES // 2 * 2)
        places = [*range(step, last - HEAD_BYTES, step), last] if last > 0 else []
        samples = [without_colour(each) for each in (self.blocks.head, *map(self.blocks.sample, places))]
        if 0 < last < HEAD_BYTES:  # the two overlap
            samples[0] = samples[0][:last]
        lines = b"\n".join(samples).split(b"\n")
        return lines[: -PROBED_LINES : len(lines) // 100 + 1] + lines[-PROBED_LINES:]

    def _end(self, wanted: Filter) -> int | None:
        """A place in a large file after which everything is too new, found by bisection."""
        if not wanted.until or self.blocks.packed:
            return None

        def too_new(offset: int) -> bool:
            sample = without_colour(self.blocks.sample(offset))
            time = self._first_time(sample)
            # Reading cannot begin inside a repeated hour, not knowing in which pass it is.
            certain = time == self._first_time(sample, 0, replace(self.calendar, fold=1))
            return time is not None and certain and wanted.too_new(time)

        places = range(0, self.path.stat().st_size, DISORDER_BYTES // 4)
        beyond = bisect_left(places, True, key=too_new) + 4
        return (
            places[beyond]
            if beyond < len(places) and too_new(places[beyond]) and too_new(places[-1])
            else None
        )

    def _whole_records(self, end: int | None) -> Iterator[bytes]:
        carry = b""  # lines that may belong to a record that starts further back
        for lines in self.blocks.backwards(end):
            lines = without_colour(lines)
            start = self._next_record(lines, 0, carry)
            if start is None and (len(carry) > MAX_RECORD_BYTES or carry.count(b"\n") > MAX_RECORD_LINES):
                self.report.note(f"{self.path.name}: a record too long to hold was split.")
                yield carry
                carry = lines
            elif start is None:
                carry = b"\n".join((lines, carry))
            else:
                yield b"\n".join((memoryview(lines)[start:], carry))
                carry = lines[: start - 1]
        if not self.report.stopped:
            yield carry

    def _pieces(self, block: bytes, wanted: Filter) -> Iterator[bytes]:
        """The parts of the block that may hold a match, last first."""
        interrupted = self._interrupted
        may_match = wanted.query_may_be_in(block) and wanted.level_may_be_in(block)
        if not may_match and not (interrupted and interrupted.search(block)):
            return
        middle = self._next_record(block, len(block) // 2) if len(block) > PARSE_BYTES else None
        if middle is None:
            yield block
            return
        for half in (block[middle:], block[: middle - 1]):
            if not self._outside(half, self._first_time(half) if wanted.timed else None, wanted):
                yield from self._pieces(half, wanted)

    def _next_record(self, block: bytes, offset: int, after: bytes = b"") -> int | None:
        """The next place beyond `offset` where a record begins, whatever came before."""
        if self._slow_queries:
            found = _SLOW_QUERY.search(block, offset)
            return found.start(1) if found else None
        plain_lines = 0  # lines in a row that look like no part of a trace
        fragmented = {_UNKNOWN}  # streams whose last line is unfinished
        for place, line in _lines(block, block.rfind(b"\n", 0, offset) + 1):
            raw = self._raw(line)
            plain = ordinary(raw.head)
            if plain and not fragmented and self._begins_record(raw, plain_lines):
                following = chain(_lines(block, place), _lines(after, 0))
                if not (raw.stream and self._interleaved(raw, following, plain_lines)):
                    return place
            plain_lines = plain_lines + 1 if plain and not ANNOUNCES.match(raw.head) else 0
            fragmented -= {_UNKNOWN, raw.stream}
            fragmented |= {raw.stream} if raw.partial else set()
        return None

    def _begins_record(self, raw: Raw, plain_lines: int) -> bool:
        parsed = raw.parse(self.calendar)
        if raw.syslog:
            return parsed.headed or bool(parsed.level) or plain_lines > 1
        # An error with no stamp borrows the time before it, so it stays with that line if it can.
        needed = LOOSE_LINES if severity(parsed.level) < severity("error") else PROBED_LINES
        return parsed.headed or plain_lines > needed

    def _interleaved(self, raw: Raw, following: Iterator[tuple[int, bytes]], plain_lines: int) -> bool:
        """Whether the line may stand in the middle of a trace on another stream."""
        raws = (self._raw(line) for _, line in islice(following, LOOSE_LINES))
        other = next((each for each in raws if each.stream != raw.stream), None)
        return other is not None and not (ordinary(other.head) and self._begins_record(other, plain_lines))

    def _outside(self, block: bytes, began: datetime | None, wanted: Filter) -> bool:
        """Whether the block's start, middle and end are all on the same wrong side of the time range."""
        if not began or not (wanted.too_old(began) or wanted.too_new(began)):
            return False
        middle = self._first_time(block, block.find(b"\n", len(block) // 2) + 1)
        ended = self._last_time(block)
        beyond = wanted.too_old if wanted.too_old(began) else wanted.too_new
        return bool(middle and ended and beyond(middle) and beyond(ended))

    def _raw(self, line: bytes) -> Raw:
        return unwrap(line.decode(errors="replace"), self.calendar)

    def _first_time(self, block: bytes, offset: int = 0, calendar: Calendar | None = None) -> datetime | None:
        lines = islice(_lines(block, offset), PROBED_LINES)
        return next(filter(None, (self._time(line, calendar or self.calendar) for _, line in lines)), None)

    def _last_time(self, block: bytes) -> datetime | None:
        lines = reversed(block.rsplit(b"\n", PROBED_LINES)[1:])
        return next(filter(None, (self._time(line, self.calendar) for line in lines)), None)

    def _time(self, line: bytes, calendar: Calendar) -> datetime | None:
        raw = unwrap(line.decode(errors="replace"), calendar)
        if self._slow_queries and not raw.time:  # a statement may hold any time
            found = _SLOW_QUERY_TIME.match(raw.head)
            return calendar.read(found[1] or found[2]) if found else None
        return raw.time or (raw.parse(calendar).time if ordinary(raw.head) else None)


def _lines(block: bytes, start: int) -> Iterator[tuple[int, bytes]]:
    while start < len(block):
        end = block.find(b"\n", start)
        end = len(block) if end < 0 else end
        yield start, block[start:end]
        start = end + 1


def _newest_first(records: list[Record], position: datetime) -> list[Step]:
    """A record with no time stays beside the one before it."""
    position = next((record.time for record in records if record.time), position)
    steps = [Step(position := record.time or position, record) for record in records]
    return sorted(steps, key=lambda step: step.position)[::-1]
