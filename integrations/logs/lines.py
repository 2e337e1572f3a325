"""Taking one line apart: its time, its level, and its message without the header."""

import json
import re
from datetime import datetime
from typing import Any, NamedTuple

from integrations.logs import levels
from integrations.logs.stamps import HEAD_CHARS, Calendar

# Only a line's head is parsed, so that no pattern's cost can grow with a hostile line.
PARSED_CHARS = 2000

COLOUR = r"\x1b\[[0-9;]{0,20}[mK]"
_COLOUR = re.compile(COLOUR)

_TIME_KEYS = (
    *("time", "timestamp", "@timestamp", "ts", "t", "@t", "asctime", "datetime", "date", "time_local"),
    *("t.$date", "__realtime_timestamp"),
)
_LEVEL_KEYS = (
    *("level", "severity", "levelname", "level_name", "log.level", "loglevel", "lvl", "@l", "s"),
    *("severity_text", "priority"),
)
_MESSAGE_KEYS = ("message", "msg", "event", "@m", "@mt", "log", "short_message")
_CAUSE_KEYS = ("error", "err", "exception", "exc_info", "error.message", "err.message", "@x")
_PAIR = re.compile(r'(?<![^ ])([\w.@-]+)=("(?:[^"\\]|\\.)*+"?|[^ ]*)')

_ANY_CASE = f"(?i:{'|'.join(levels.WORDS)})"
_LEVEL = re.compile(
    rf"(?<![\w./=-])({'|'.join(word.upper() for word in levels.WORDS)})(?![\w=./-])"
    rf"|[\[<|](?:\w{{1,20}}:)? ?({_ANY_CASE}) {{0,8}}[\]>|]"
    rf"|(?<![^ ])(?:level=|\w{{1,20}}\.(?=[A-Z]+:))({_ANY_CASE})\b"
)
_OPENING_LEVEL = re.compile(rf"[\s,|:\]-]*+({_ANY_CASE})(?::|\t|  | (?=[\[A-Z-]))")
_OPENING_WORD = re.compile(rf"[\s,|:\]-]*+({_ANY_CASE}) ")
_PRIORITY = re.compile(r"<(\d{1,3})>(1 )?")
_SYSLOG = re.compile(r" [\w./@-]++ (?:[^:\[]{1,40}(\[\d+\])[^:]{0,80}|(kernel)|[^\s:]++): ")
_SYSLOG_5424 = re.compile(r"(?: \S++){4} (?:-|(?:\[[^\]]*+\])++) ?")
_REDIS = re.compile(r"\d+:[MSCX] $")
_POSTGRES = re.compile(r"(?<![^ :\]])(LOG|DETAIL|HINT|STATEMENT|CONTEXT|QUERY|LOCATION):  ")
_LOGCAT = re.compile(r" +\d+ +\d+ ([VDIWEF]) ")
_ACCESS = re.compile(r'\] "([A-Z]+ [^ ?"]*+)[^"]*+" (\d{3})\b')
_BRACKETS = r"\[(?:[^\[\]]|\[[^\[\]]*+\])*+\]"
_BRACKETED = re.compile(_BRACKETS)
_LOGGER = r"[\w$]++(?:\.[\w$]++){2,}+(?<!Error)(?<!Exception)(?=: | +[\[:-])"
# What stands between level and message: threads, request ids, loggers' paths, process numbers, separators.
_FILLER = re.compile(
    rf"(?:[\s,|:\]-]++|{_BRACKETS}(?=[\s\[:].)|(?=[a-z]){_LOGGER}|\d++(?= ---|#)|#\d++:(?: \*\d++)?)*+"
)
_SENTENCE = re.compile(r"(?<![^ ])[A-Za-z][a-z]+ [a-z]+ ")


class Line(NamedTuple):
    time: datetime | None
    level: str | None
    message: str
    headed: bool  # it has a stamp or a structure of its own, so it is no part of the record before


def parse(text: str, calendar: Calendar) -> Line:
    if fields := json_fields(text):
        return _structured(fields, calendar)
    head = text[:PARSED_CHARS]
    if _PAIR.match(head):
        pairs = {key: value.strip('"') for key, value in _PAIR.findall(head)}
        if not pairs.keys().isdisjoint((*_TIME_KEYS, *_LEVEL_KEYS, *_MESSAGE_KEYS)):
            return _structured(pairs, calendar)
    return _plain(head, calendar)


def json_fields(text: str) -> dict[str, Any] | None:
    if not text.startswith("{"):
        return None
    try:
        fields: dict[str, Any] = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    return fields


def _structured(fields: dict[str, Any], calendar: Calendar) -> Line:
    flat = {key.lower(): value for key, value in fields.items() if isinstance(value, str | int | float)}
    for key, value in fields.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{k}".lower(): v for k, v in value.items() if isinstance(v, str | int | float)}
    times = (calendar.read(flat[key]) for key in _TIME_KEYS if key in flat)
    named = (levels.from_field(flat[key]) for key in _LEVEL_KEYS if key in flat)
    said = [str(flat[key]) for key in _MESSAGE_KEYS if key in flat][:1]
    if said:
        said += [f"status={flat[key]}" for key in ("status", "status_code") if key in flat]
        said += [_gist(str(flat[key])) for key in _CAUSE_KEYS if flat.get(key)]
    else:
        said = [f"{key}={value}" for key, value in flat.items() if key not in _TIME_KEYS + _LEVEL_KEYS]
    message = clean(" ".join(said)[:PARSED_CHARS])
    return Line(next(filter(None, times), None), next(filter(None, named), None), message, True)


def clean(text: str) -> str:
    """Decoded JSON may hold colours, NUL and halves of surrogate pairs, which pages and databases refuse."""
    return _COLOUR.sub("", text).replace("\0", "").encode(errors="replace").decode()


def _gist(trace: str) -> str:
    """The line of an error that names it: last in Python's traces, first in others."""
    lines = trace.strip().split("\n")
    return lines[-1] if lines[0].startswith("Traceback") else lines[0]


def _plain(text: str, calendar: Calendar) -> Line:
    level = None
    if priority := _PRIORITY.match(text):
        level, text = levels.SYSLOG_SEVERITIES[int(priority[1]) % 8], text[priority.end() :]
    stamp = calendar.find(text)
    if not stamp:
        said, message = _level_and_message(text)
        return Line(None, level or said, message, bool(priority))
    before, rest = text[: stamp.start], text[stamp.end :]
    if known := _known_layout(before, rest):
        return Line(stamp.time, level or known[0], known[1], True)
    rest = _after_syslog_header(rest, priority, by_month=text[stamp.start].isalpha())
    if inner := json_fields(rest.lstrip()):
        _, said, message, _ = _structured(inner, calendar)
    else:
        said, message = _level_and_message(rest, after_stamp=True)
    return Line(stamp.time, level or (before and _level_and_message(before)[0]) or said, message, True)


def _after_syslog_header(rest: str, priority: re.Match[str] | None, *, by_month: bool) -> str:
    """Host and program look like "connection refused: ", so something else must show that this is syslog."""
    if priority and priority[2]:
        header = _SYSLOG_5424.match(rest)
    elif (header := _SYSLOG.match(rest)) and not (priority or by_month or header.lastindex):
        return rest
    if not header or _LEVEL.search(header[0]) or _OPENING_WORD.match(rest):
        return rest
    return rest[header.end() :]


def _known_layout(before: str, rest: str) -> tuple[str, str] | None:
    """Level and message in the formats that have no word for the level."""
    if before in levels.LETTERS:
        return levels.LETTERS[before], rest.partition("] ")[2] or rest
    if _REDIS.match(before) and rest[1:2] in levels.REDIS_MARKS:
        return levels.from_redis(rest[1], rest[3:]), rest[3:]
    found = _POSTGRES.search(rest, 0, HEAD_CHARS) if ":  " in rest else None
    if found and not _level_and_message(rest[: found.start()], after_stamp=True)[0]:
        return levels.from_postgres(found[1], rest[found.end() :]), rest[found.end() :]
    if found := _LOGCAT.match(rest):
        return levels.LETTERS[found[1]], rest[found.end() :]
    if found := _ACCESS.match(rest):
        return levels.from_status(found[2]), f'"{found[1]}" {found[2]}'
    return None


def _level_and_message(text: str, *, after_stamp: bool = False) -> tuple[str | None, str]:
    found = _OPENING_LEVEL.match(text) or _LEVEL.search(text, 0, HEAD_CHARS)
    if not found and after_stamp and (word := _OPENING_WORD.match(text)):
        # "error reading x" tells its level, and the word belongs to the message too.
        return levels.from_field(word[1]), text[word.start(1) :]
    level, start = None, 0
    if found:
        level = levels.from_field(found[found.lastindex or 0])
        if not _SENTENCE.search(_BRACKETED.sub("", text[: found.start()])):
            start = found.end()
    filler = _FILLER.match(text, start)
    assert filler  # it may be empty
    return level, text[filler.end() :]
