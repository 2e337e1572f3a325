"""What a container runtime, Compose or syslog puts around the line that a program wrote."""

import re
from datetime import datetime
from typing import NamedTuple

from integrations.logs import levels
from integrations.logs.parsing.fields import from_json
from integrations.logs.parsing.lines import PARSED_CHARS, Line, clean, parse, spaced
from integrations.logs.parsing.stamps import UNDATED, Calendar

_CRI = re.compile(r"(\d{4}-\S{15,35}) (stdout|stderr) ([PF])(?: |$)")
_SYSLOG = re.compile(
    r"(?:<(\d{1,3})>)?(\w{3} [ \d]\d [\d:]{8}|\d{4}-\S{15,35}) "
    r"((?:\S{1,255} |(?(1)|(?!)))[^\s:\[]{1,80}\[[\w.]++\]): ?"  # after a priority, the host may be missing
    r"(?:\[\d++-\d++\] )?"  # PostgreSQL numbers its lines
)
# Compose's prefix or that of `kubectl logs --prefix`, then the stamp of `--timestamps`.
_PREFIX = re.compile(
    r"(?:([A-Za-z][\w.@-]{0,120}+) ++\|(?: |$)|\[(pod/[\w./-]++)\] )?"
    r"(?:(\d{4}-\d\d-\d\dT[\d:]{8}\.\d{7,9}(?:Z|[+-]\d\d:\d\d))(?: |$))?"
)


class Raw(NamedTuple):
    """A line, and what its carrier (a container runtime, syslog or Loki) knows of it."""

    text: str
    time: datetime | None = None
    stream: str = ""
    partial: bool = False
    level: str | None = None
    header: int = 0  # the length of what the carrier put before the program's own words
    syslog: bool = False

    @property
    def head(self) -> str:
        head = spaced(self.text[self.header : PARSED_CHARS])
        return head.replace("#011", "\t") if self.syslog else head

    def parse(self, calendar: Calendar, default: str | None = None) -> Line:
        """The program's own words."""
        return parse(self.text[self.header :], UNDATED if self.time else calendar, default)


def unwrap(text: str, calendar: Calendar) -> Raw:
    text = text.rstrip("\r")
    if text.startswith("{"):
        fields = from_json(text) if text.startswith('{"log":') else None
        if fields and isinstance(log := fields["log"], str) and "stream" in fields:
            time = calendar.read(fields.get("time"))
            return Raw(clean(log).rstrip("\r\n"), time, str(fields["stream"]), not log.endswith("\n"))
        return Raw(text)
    head = spaced(text[:PARSED_CHARS])
    if found := _CRI.match(head):
        return Raw(text[found.end() :], calendar.read(found[1]), found[2], found[3] == "P")
    if (found := _SYSLOG.match(head)) and not _is_level(found[3].partition(" ")[0]):
        level = levels.SYSLOG_SEVERITIES[int(found[1]) % 8] if found[1] else None
        return Raw(text, calendar.read(found[2]), found[3], level=level, header=found.end(), syslog=True)
    if (found := _PREFIX.match(head)) and found.end() and not _is_level(found[1] or ""):
        time = calendar.read(found[3]) if found[3] else None
        return Raw(text, time, found[1] or found[2] or "", header=found.end())
    return Raw(text)


def _is_level(word: str) -> bool:
    return word.strip("[]:").lower() in levels.WORDS
