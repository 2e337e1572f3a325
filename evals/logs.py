"""A case's log: read from its short notation, and written out as a real program would have."""

import json
import re
import zlib
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from core.text import quote
from evals import times

MAX_RECORDS = 100_000
LEVELS = ("DEBUG", "INFO", "WARN", "ERROR", "FATAL")
ALIASES = {"WARNING": "WARN", "CRITICAL": "FATAL"}
_LINE = re.compile(r"(\S+?)(?:\.\.(\S+)\s+x([0-9]{1,9}))?\s+([A-Za-z]+)\s+(\S.*)", re.DOTALL)


class Record(NamedTuple):
    at: float
    level: str
    message: str  # further lines are a stack trace

    def __str__(self) -> str:
        return f"{times.spell(self.at)} {self.level} {self.message}".replace("\n", "\n  ")


class LineError(ValueError):
    """`offset` counts lines from the start of the log."""

    def __init__(self, cause: str, offset: int) -> None:
        super().__init__(cause)
        self.offset = offset


def parse(text: object) -> list[Record]:
    if not isinstance(text, str):
        raise ValueError("write `logs: |`, and under it lines such as `-5m ERROR connection refused`")
    records: list[Record] = []
    for entry in re.finditer(r"^[^\S\n]*(\S.*(?:\n[^\S\n]+\S.*)*)", text, re.MULTILINE):
        try:
            records += _expand(re.sub(r"\n {1,2}", "\n", entry[1]), MAX_RECORDS - len(records))
        except ValueError as error:
            raise LineError(str(error), text.count("\n", 0, entry.start())) from None
    return sorted(records, key=lambda record: record.at)


def _expand(entry: str, room: int) -> list[Record]:
    match = _LINE.fullmatch(entry.rstrip())
    level = match and ALIASES.get(match[4].upper(), match[4].upper())
    if not match or not level or level not in LEVELS:
        raise ValueError(
            f"{quote(entry)} is not `TIME LEVEL message` or `TIME..TIME xCOUNT LEVEL message`. "
            f"Levels: {', '.join(LEVELS)}"
        )
    start = times.parse(match[1])
    end, count = (times.parse(match[2]), int(match[3])) if match[2] else (start, 1)
    if end < start or not count:
        raise ValueError(f"in {quote(entry)}, give the earlier time first, and a count of 1 or more")
    if count > room:
        raise ValueError(f"this takes the log over the limit of {MAX_RECORDS:,} records")
    step = (end - start) / max(count - 1, 1)
    return [
        Record(start + step * index, level, match[5].replace("{n}", str(1000 + index * 7919 % 9000)))
        for index in range(count)
    ]


class Line(NamedTuple):
    """What a format is made from."""

    time: datetime
    rank: int  # in LEVELS
    message: str
    service: str

    @property
    def iso(self) -> str:
        return f"{self.time:%Y-%m-%dT%H:%M:%S}.{self.ms}Z"

    @property
    def ms(self) -> str:
        return f"{self.time.microsecond // 1000:03d}"

    @property
    def pid(self) -> int:
        return zlib.crc32(self.service.encode()) % 30_000 + 100

    def level(self, words: str = " ".join(LEVELS)) -> str:
        return words.split()[self.rank]


def _json(line: Line) -> str:
    message, _, stack = line.message.partition("\n")
    fields = {"ts": line.iso, "level": line.level().lower(), "service": line.service, "msg": message}
    return json.dumps(fields | ({"stacktrace": stack} if stack else {}))


def _pino(line: Line) -> str:
    milliseconds = int(line.time.timestamp() * 1000)
    return json.dumps({"level": 20 + 10 * line.rank, "time": milliseconds, "pid": 1, "msg": line.message})


def _python(line: Line) -> str:
    level = line.level("DEBUG INFO WARNING ERROR CRITICAL")
    return f"{line.time:%Y-%m-%d %H:%M:%S},{line.ms} {level} [app] {line.message}"


def _java(line: Line) -> str:
    thread = f"exec-{line.time.microsecond % 9 + 1}"
    return (
        f"{line.time:%Y-%m-%d %H:%M:%S}.{line.ms} {line.level():>5} 1 --- [{thread}] c.e.App : {line.message}"
    )


def _syslog(line: Line) -> str:
    """As in /var/log/syslog: with no year, and no level."""
    head = f"{line.time:%b} {line.time.day:2} {line.time:%H:%M:%S} node1 {line.service}[{line.pid}]:"
    return "\n".join(f"{head} {part}" for part in line.message.split("\n"))


def _cri(line: Line) -> str:
    return "\n".join(f"{line.iso} stderr F {part}" for part in f"[{line.level()}] {line.message}".split("\n"))


def _docker(line: Line) -> str:
    parts = f"{line.level()}: {line.message}".split("\n")
    return "\n".join(json.dumps({"log": f"{part}\n", "stream": "stdout", "time": line.iso}) for part in parts)


def _nginx(line: Line) -> str:
    return f"{line.time:%Y/%m/%d %H:%M:%S} [{line.level('debug info warn error crit')}] 7#7: {line.message}"


def _postgres(line: Line) -> str:
    level = line.level("DEBUG LOG WARNING ERROR FATAL")
    return f"{line.time:%Y-%m-%d %H:%M:%S}.{line.ms} UTC [{line.pid}] {level}:  {line.message}"


FORMATS: dict[str, Callable[[Line], str]] = {
    "plain": lambda line: f"{line.iso} {line.level()} {line.message}",
    "json": _json,
    "logfmt": lambda line: f"time={line.iso} level={line.level().lower()} msg={json.dumps(line.message)}",
    "pino": _pino,
    "python": _python,
    "java": _java,
    "klog": lambda line: (
        f"{line.level('I I W E F')}{line.time:%m%d %H:%M:%S.%f} 1 main.go:88] {line.message}"
    ),
    "syslog": _syslog,
    "cri": _cri,
    "docker": _docker,
    "nginx": _nginx,
    "postgres": _postgres,
    "redis": lambda line: (
        f"1:M {line.time:%d %b %Y %H:%M:%S}.{line.ms} {line.level('. * # # #')} {line.message}"
    ),
}


def render(records: Iterable[Record], *, form: str, service: str, now: datetime) -> str:
    lines = (
        Line(now + timedelta(seconds=at), LEVELS.index(level), text, service) for at, level, text in records
    )
    return "".join(f"{FORMATS[form](line)}\n" for line in lines)
