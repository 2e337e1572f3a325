"""Joining lines into records: container fragments first, then stack traces and other records of several lines."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from integrations.logs.levels import severity
from integrations.logs.parsing import traces
from integrations.logs.parsing.carriers import Raw
from integrations.logs.parsing.lines import PARSED_CHARS, Line
from integrations.logs.parsing.stamps import Calendar

LOOSE_LINES = 8  # so many lines in a row that look like no part of a trace end it

_IN_KEY = re.compile(r"[A-Za-z0-9+/=]+$|Proc-Type: |DEK-Info: ")
_PROCESS = re.compile(r"\[\d+\]")
# java.util.logging writes the time, class and method on one line, and the level and message on the next.
_JAVA_SOURCE = re.compile(r"[AP]M [\w$]++\.[\w.$]++ [\w$<>]++$")
_QUERY_SETTING = re.compile(r"# |use \S+;$|SET (?:\w+=\d+,)*timestamp=(\d+)")


class Record(NamedTuple):
    text: str
    time: datetime | None
    level: str | None
    message: str  # what patterns are made of: no header, and of a trace only the line that names the fault


def assemble(raws: Iterable[Raw], calendar: Calendar) -> list[Record]:
    """Records from lines, both oldest first. Streams interleave, so each is joined on its own."""
    drafts: list[_Draft] = []
    latest: dict[str, _Draft] = {}
    for raw in _whole(raws):
        head, line = raw.head, raw.parse(calendar)
        draft = latest.get(raw.stream)
        if (draft and draft.take(raw, head, line)) or (not head.strip() and len(raw.text) < PARSED_CHARS):
            continue
        if raw.level and raw.level != line.level:
            line = raw.parse(calendar, raw.level)
        draft = _SlowQuery(raw, line, calendar) if traces.OPENS_SLOW_QUERY.match(head) else _Entry(raw, line)
        latest[raw.stream] = draft
        drafts.append(draft)
    records, before = [], None
    for draft in drafts:
        # A crash is printed with no stamp, and a search by time must not lose it.
        time = draft.time or (before if severity(draft.level) >= severity("error") else None)
        before = time or before
        text = "\n".join(draft.lines[: len(draft.lines) - draft.blanks]).rstrip()
        records.append(Record(text, time, draft.level, f"{draft.message} {draft.fault}".strip()))
    return records


def _whole(raws: Iterable[Raw]) -> Iterator[Raw]:
    fragments: dict[str, list[Raw]] = {}
    for raw in raws:
        if raw.partial:
            fragments.setdefault(raw.stream, []).append(raw)
        else:
            yield _joined([*fragments.pop(raw.stream), raw]) if raw.stream in fragments else raw
    yield from map(_joined, fragments.values())


def _joined(parts: list[Raw]) -> Raw:
    return parts[0]._replace(text="".join(part.text for part in parts))


def _opens_key(head: str) -> bool:
    return head.rfind("-----BEGIN") > head.rfind("-----END")


class _Draft:
    fault = ""
    blanks = 0  # lines at its end

    def __init__(self, raw: Raw, line: Line) -> None:
        self.lines, self.last = [raw.text], raw.head
        self.time, self.level, self.message = raw.time or line.time, line.level, line.message

    def take(self, raw: Raw, head: str, line: Line) -> bool:
        """Adds the line if it belongs to this record."""
        if not self._admit(raw, head, line):
            return False
        self.lines.append(raw.text)
        self.last, self.blanks = head, 0 if head.strip() else self.blanks + 1
        return True

    def _admit(self, raw: Raw, head: str, line: Line) -> bool:
        raise NotImplementedError


class _SlowQuery(_Draft):
    """An entry of MySQL's slow-query log: comments, settings, and a statement that may hold anything."""

    def __init__(self, raw: Raw, line: Line, calendar: Calendar) -> None:
        super().__init__(raw, line._replace(level=raw.level, message=""))
        self.calendar = calendar

    def _admit(self, raw: Raw, head: str, line: Line) -> bool:
        if traces.OPENS_SLOW_QUERY.match(head):
            return head.startswith("# User") and not any("# User@Host" in each for each in self.lines[:9])
        if self.message and self.last.endswith(";") and (line.headed or ", Version: " in head):
            return False
        if setting := _QUERY_SETTING.match(head):
            self.time = self.time or self.calendar.read(setting[1])  # old servers stamp each second once
        elif len(self.message) < PARSED_CHARS:
            self.message += f" {head.strip()}"
        return True


class _Entry(_Draft):
    traced = False
    frames_open = False  # in a Python trace, before the line that names the exception
    quoting = False  # Node quotes the failing line of source, whatever it looks like
    in_object = False  # Node prints an error's properties after its frames
    loose = 0

    def __init__(self, raw: Raw, line: Line) -> None:
        super().__init__(raw, line)
        head, self.headed = self.last, line.headed
        self.structured = head.startswith("{")
        self.in_key = _opens_key(head)  # a printed private key can be masked only with its first line
        if not self.structured and traces.OPENS.match(head):
            # A time or a level in an exception's message is not the exception's own.
            self.time, self.message, self.headed = raw.time, "", False
            self.level = raw.level if severity(raw.level) >= severity("warning") else None
            self._follow(head)
        elif traces.NODE_SOURCE.match(head):
            self.traced, self.message, self.quoting = True, "", True

    def _admit(self, raw: Raw, head: str, line: Line) -> bool:
        if traces.adds_to_postgres(head):
            return _PROCESS.findall(self.lines[0])[:1] == _PROCESS.findall(raw.text)[:1]
        if line.headed and not self.traced and head[:1].isdigit():  # the usual case, settled quickly
            return False
        if len(self.lines) == 1 and not line.headed and head:
            if traces.ANNOUNCES.match(self.last) and not traces.ANNOUNCES.match(head):
                self.message, self.fault = self.message or self.fault, head.strip()
                return True
            if line.level and not self.level and _JAVA_SOURCE.search(self.last):
                self.level, self.message = line.level, line.message
                return True
        # In syslog every line has a header, so only a trace's shape or a tab can hold lines together.
        if raw.syslog and not (self.traced or self.in_key or self.headed or _looks_joined(head)):
            return False
        if continued := self._continued_by(head, line):
            self._follow(head)
        return continued

    def _continued_by(self, head: str, line: Line) -> bool:
        if traces.OPENS.match(head):
            return self._owns_trace(head)
        if traces.CONTINUES.match(head) or (self.in_key and _IN_KEY.match(head)):
            return True
        if line.headed:
            return False
        if self.frames_open or self.quoting or (self.traced and traces.GO_CALL.match(head)):
            return True
        if line.level or self.loose >= LOOSE_LINES or traces.NODE_SOURCE.match(head):
            return False
        # The message of a fault may run over several lines. Only stamps tell them from the next record.
        faulty = self.traced or (severity(self.level) >= severity("warning") and not self.structured)
        return self.in_object or (self.headed and faulty)

    def _owns_trace(self, head: str) -> bool:
        fatal = bool(traces.FATAL.match(head))
        if self.traced:
            chained = self.blanks > 0 and not fatal
            return self.frames_open or chained or head.startswith("goroutine")
        if (fatal or head.startswith(("Exception in thread", "Error:"))) and not self.headed:
            return False
        return severity(self.level) >= severity("warning") or (self.headed and not self.level)

    def _follow(self, head: str) -> None:
        indented = head[:1].isspace()
        if head.startswith("Traceback (most"):
            self.frames_open = True
        elif self.frames_open and head and not indented:
            self.frames_open, self.fault = False, head
        elif not self.fault and traces.NAMES_FAULT.match(head):
            self.fault = head
        if traces.OPENS.match(head):
            self.traced = True
            self.level = "critical" if traces.FATAL.match(head) else self.level or "error"
        elif traces.FRAME.match(head):
            self.traced, self.in_object = True, head.endswith("{")
        self.in_object &= not head.startswith("}")
        self.in_key = _opens_key(head) or (self.in_key and "-----END" not in head)
        self.quoting = False
        self.loose = self.loose + 1 if traces.ordinary(head) else 0


def _looks_joined(head: str) -> bool:
    return head.startswith(("\t", "Stack trace:")) or bool(
        traces.OPENS.match(head) or traces.FRAME.match(head)
    )
