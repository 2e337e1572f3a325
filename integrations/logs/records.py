"""Joining lines into records: container fragments first, then stack traces."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from integrations.logs.levels import severity
from integrations.logs.lines import PARSED_CHARS, Line, clean, json_fields, parse
from integrations.logs.stamps import Calendar

LOOSE_LINES = 8  # so many lines in a row that look like no part of a trace end it

_CRI = re.compile(r"(\d{4}-\S{15,35}) (stdout|stderr) ([PF])(?: |$)")
_SYSLOG = re.compile(r"(?:\w{3} [ \d]\d [\d:]{8}|\d{4}-\S{15,35}) (\S{1,255} [^\s:\[]{1,80}\[\d+\]): ?")
_EXCEPTION = r"(?:Uncaught )?[\w.$]{0,200}(?:Error|Exception|Throwable|Interrupt|Exit)(?: \[\w+\])?(?::|$)"
_NAMES_FAULT = re.compile(rf"{_EXCEPTION}|Exception in thread |Unhandled exception|panic: |fatal error: ")
_OPENS_TRACE = re.compile(
    rf"(?:  \+ Exception Group )?Traceback \(most recent|goroutine \d+ .*\]:$|{_NAMES_FAULT.pattern}"
)
_NODE_SOURCE = re.compile(r"(?:/|file:|node:)\S+:\d+$")
_IN_TRACE = re.compile(
    r"(?! {1,2}(?:INFO |WARN |\d{4}-\d\d-))\s"  # a padded level or stamp is no indentation
    r"|\^*$|Caused by: |During handling of the above|The above exception was|\.\.\. \d+ |[})\]],?$"
    r"|created by |\[signal |exit status \d|runtime stack:|Node\.js v\d|(?:DETAIL|HINT|LINE \d+):"
    r"|(?=.{0,63}[g-z])[A-Za-z0-9+/]{64,76}$|-----END "
)
_IN_KEY = re.compile(r"[A-Za-z0-9+/=]+$|Proc-Type: |DEK-Info: ")
_GO_CALL = re.compile(r"[\w./*()\[\]-]{1,200}\(.*\)$")


class Record(NamedTuple):
    text: str
    time: datetime | None
    level: str | None
    message: str  # what patterns are made of: no header, and of a trace only the line that names the fault


class Raw(NamedTuple):
    """A line as the program wrote it, and what its carrier (a container runtime, or Loki) knows of it."""

    text: str
    time: datetime | None = None
    stream: str = ""
    partial: bool = False
    level: str | None = None
    header: int = 0  # the length of what syslog put before the program's own words

    @property
    def head(self) -> str:
        head = self.text[self.header : PARSED_CHARS]
        return head.replace("#011", "\t") if self.header else head


def unwrap(text: str, calendar: Calendar) -> Raw:
    text = text.rstrip("\r")
    if found := _CRI.match(text):
        return Raw(text[found.end() :], calendar.read(found[1]), found[2], found[3] == "P")
    if found := _SYSLOG.match(text):
        return Raw(text, stream=found[1], header=found.end())
    fields = json_fields(text) if text.startswith('{"log":') else None
    if fields and isinstance(log := fields["log"], str) and "stream" in fields:
        time = calendar.read(fields.get("time"))
        return Raw(clean(log).rstrip("\r\n"), time, str(fields["stream"]), not log.endswith("\n"))
    return Raw(text)


def ordinary(text: str) -> bool:
    """Whether the line looks like no part of a stack trace."""
    head = text[:PARSED_CHARS]
    return not (_IN_TRACE.match(head) or _OPENS_TRACE.match(head) or _NODE_SOURCE.match(head))


def assemble(raws: Iterable[Raw], calendar: Calendar) -> list[Record]:
    """Records from lines, both oldest first. Streams interleave, so each is joined on its own."""
    drafts: list[_Draft] = []
    latest: dict[str, _Draft] = {}
    for raw in _whole(raws):
        line = parse(raw.text, calendar)
        draft = latest.get(raw.stream)
        if (draft and draft.take(raw, line)) or not raw.text.strip():
            continue
        latest[raw.stream] = _Draft.begin(raw, line)
        drafts.append(latest[raw.stream])
    records, before = [], None
    for draft in drafts:
        # A crash is printed with no stamp, and a search by time must not lose it.
        time = draft.time or (before if severity(draft.level) >= severity("error") else None)
        before = time or before
        message = f"{draft.message} {draft.fault}".strip()
        records.append(Record("\n".join(draft.lines).rstrip(), time, draft.level, message))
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


@dataclass
class _Draft:
    lines: list[str]
    time: datetime | None
    level: str | None
    message: str
    headed: bool = False
    fault: str = ""
    traced: bool = False
    frames_open: bool = False  # in a Python trace, before the line that names the exception
    quoting: bool = False  # Node quotes the failing line of source, whatever it looks like
    in_key: bool = False  # a printed private key can be masked only if it stays with its first line
    after_blank: bool = False
    loose: int = 0

    @classmethod
    def begin(cls, raw: Raw, line: Line) -> "_Draft":
        draft = cls([raw.text], raw.time or line.time, line.level or raw.level, line.message)
        draft.headed, head = line.headed and not raw.header, raw.head
        if _OPENS_TRACE.match(head):
            # A time in an exception's message is not when it was raised.
            draft.time, draft.message, draft.headed = draft.time if raw.header else raw.time, "", False
            draft._follow(head)
        elif _NODE_SOURCE.match(head):
            draft.traced, draft.message, draft.quoting = True, "", True
        draft.in_key = _opens_key(head)
        return draft

    def take(self, raw: Raw, line: Line) -> bool:
        """Adds the line if it belongs to this record."""
        head = raw.head
        if raw.header:  # syslog stamps every line, so only a trace's shape can hold lines together
            if not (self.traced or self.in_key or _OPENS_TRACE.match(head)):
                return False
            line = line._replace(headed=False)
        if not self._continued_by(head, line):
            return False
        self._follow(head)
        self.lines.append(raw.text)
        return True

    def _continued_by(self, head: str, line: Line) -> bool:
        if _OPENS_TRACE.match(head):
            return self._owns_trace(head)
        if _IN_TRACE.match(head) or (self.in_key and _IN_KEY.match(head)):
            return True
        if (self.frames_open or self.quoting) and not line.headed:
            return True
        if line.headed or not self.traced or _NODE_SOURCE.match(head):
            return False
        # An exception's message may run over several lines. Only stamps tell them from the next record.
        return bool(_GO_CALL.match(head)) or (self.headed and not line.level and self.loose < LOOSE_LINES)

    def _owns_trace(self, head: str) -> bool:
        if self.traced:
            chained = self.after_blank and not head.startswith(("panic", "fatal"))
            return self.frames_open or chained or head.startswith("goroutine")
        if head.startswith(("panic", "fatal", "Exception in thread", "Error:")) and not self.headed:
            return False
        return severity(self.level) >= severity("warning") or (self.headed and not self.level)

    def _follow(self, head: str) -> None:
        indented = head[:1].isspace()
        if head.startswith("Traceback (most"):
            self.frames_open = True
        elif self.frames_open and head and not indented:
            self.frames_open, self.fault = False, head
        elif not self.fault and _NAMES_FAULT.match(head):
            self.fault = head
        if _OPENS_TRACE.match(head):
            self.traced = True
            self.level = "critical" if head.startswith(("panic", "fatal")) else self.level or "error"
        elif indented and head.lstrip().startswith("at "):
            self.traced = True
        self.in_key = _opens_key(head) or (self.in_key and "-----END" not in head)
        self.quoting, self.after_blank = False, not head.strip()
        self.loose = self.loose + 1 if ordinary(head) else 0
