"""Taking one line apart: its time, its level, and its message without the header."""

import re
from datetime import datetime
from typing import NamedTuple

from integrations.logs import levels
from integrations.logs.parsing import fields, layouts
from integrations.logs.parsing.stamps import HEAD_CHARS, UNDATED, Calendar

# Only a line's head is parsed, so that no pattern's cost can grow with a hostile line.
PARSED_CHARS = 2000
MAX_DEPTH = 3  # of lines inside lines

COLOUR = r"\x1b\[[0-9;]{0,20}[mK]"
_COLOUR = re.compile(COLOUR)

_ANY_CASE = f"(?i:{'|'.join(levels.WORDS)})"
_LEVEL = re.compile(
    rf"(?<![\w./=-])({'|'.join(word.upper() for word in levels.WORDS)})(?![\w=./-])"
    rf"|[\[<|](?:\w{{1,20}}:)? ?({_ANY_CASE}) {{0,8}}[\]>|]"
    rf"|(?<![^ ])(?:level=|kern  :|\w{{1,20}}\.(?=[A-Z]+:))({_ANY_CASE})\b"
)
_OPENING_LEVEL = re.compile(rf"[\s,|:\]-]*+({_ANY_CASE})(?::|\t|  | (?=[\[A-Z-]))")
_OPENING_WORD = re.compile(rf"[\s,|:\]-]*+({_ANY_CASE}) ")
_PRIORITY = re.compile(r"<(\d{1,3})>(1 )?")
_SYSLOG = re.compile(r" [\w./@-]++ (?:[^:\[]{1,40}(\[\d+\])[^:]{0,80}|(kernel)|[^\s:]++): ")
_SYSLOG_5424 = re.compile(r"(?: \S++){4} (?:-|(?>(?:\[[^\]]*+\])+)) ?")
# After a stamp, the start of a whole line of another program's.
_INNER = re.compile(
    r"[\s:|]++(?=\{|\[?\d{4}[-/]\d\d[-/]|[IWEF]\d{4} |(?:level|lvl|time|ts)=|\d++:[MSCX] |\S++ - \S++ \[\d)"
)
_BRACKETS = r"\[(?>(?:[^\[\]]|\[[^\[\]]*+\])*)\]"
_BRACKETED = re.compile(_BRACKETS)
_LOGGER = r"(?=[a-z])[\w$]++(?>(?:\.[\w$]++){2,})(?<!Error)(?<!Exception)"
# What stands between level and message: threads, request ids, loggers' paths, process numbers, separators.
# The message begins at the latest after a logger and its colon or dash.
_FILLER = re.compile(
    rf"(?>(?:[\s,|:\]-]++|{_BRACKETS}(?=[\s\[:].)|{_LOGGER}(?= +\[)|\d++(?= ---|#)|#\d++:(?: \*\d++)?|<[\d.]++> )*)"
    rf"(?:(?:{_LOGGER}(?::| ++-)|(?<=\] )\S++ ++:|(?=\S*\.)\S++ ++:)(?: ++|$))?"
)
_SENTENCE = re.compile(r"(?<![^ ])[A-Za-z][a-z]+ [a-z]+ ")


class Line(NamedTuple):
    time: datetime | None
    level: str | None
    message: str
    headed: bool  # it has a stamp or a structure of its own, so it is no part of the record before


def parse(text: str, calendar: Calendar, default: str | None = None, depth: int = 0) -> Line:
    """`default` is the level that the line's transport gave it. One that the line states beats it."""
    text = spaced(text)
    if found := fields.from_json(text) or fields.from_logfmt(text[:PARSED_CHARS]):
        return _structured(found, calendar, default, depth)
    return _plain(text, calendar, default, depth)


def clean(text: str) -> str:
    """Decoded JSON may hold colours, NUL and halves of surrogate pairs, which pages and databases refuse."""
    return _COLOUR.sub("", text).replace("\0", "").encode(errors="replace").decode()


def spaced(text: str) -> str:
    """With plain spaces. Pasted text has unbreakable ones, and so has Java's clock, before AM."""
    return text.replace("\xa0", " ").replace("\u202f", " ")


def _structured(found: fields.Fields, calendar: Calendar, default: str | None, depth: int) -> Line:
    flat = fields.flatten(found)
    time, level, words = fields.time(flat, calendar), fields.level(flat, calendar), fields.said(flat)
    if depth < MAX_DEPTH:
        if record := fields.wrapped(found, bare=not (level or words)):
            inner = _structured(record, calendar, level or default, depth + 1)
            return inner._replace(time=time or inner.time)
        if words and (not level or fields.relays(flat) or words[0] in "{0123456789"):
            inner = parse(clean(words), UNDATED if time else calendar, level or default, depth + 1)
            if inner.headed or not level or fields.relays(flat):
                time, words = time or inner.time, inner.message
                level = inner.level if level or inner.level != default else None
    level = level or fields.implied_level(flat) or default
    return Line(time, level, clean(fields.message(flat, words)[:PARSED_CHARS]), True)


def _plain(text: str, calendar: Calendar, default: str | None, depth: int) -> Line:
    if priority := _PRIORITY.match(text):
        default, text = levels.SYSLOG_SEVERITIES[int(priority[1]) % 8], text[priority.end() :]
    head = text[:PARSED_CHARS]
    stamp = calendar.find(head)
    time, before, rest = (stamp.time, head[: stamp.start], head[stamp.end :]) if stamp else (None, "", head)
    if known := layouts.read(before, rest):
        return Line(time, *known, bool(stamp))
    if stamp and depth < MAX_DEPTH:
        header = _syslog_header(rest, priority, by_month=head[stamp.start].isalpha())
        if header := header or _INNER.match(rest):
            default = (before and _level_and_message(before, None)[0]) or default
            inner = parse(text[stamp.end + header.end() :], UNDATED, default, depth + 1)
            return Line(time, inner.level, inner.message, True)
    label = layouts.postgres_label(rest)
    if label and not _level_and_message(rest[: label.start()], None)[0]:
        level, message = levels.from_postgres(label[1], rest[label.end() :]), rest[label.end() :]
        return Line(time, level, message, bool(stamp))
    said, message = _level_and_message(rest, default)
    said = (before and _level_and_message(before, None)[0]) or said or levels.from_phrase(rest)
    return Line(time, said, message, bool(stamp or priority))


def _syslog_header(rest: str, priority: re.Match[str] | None, *, by_month: bool) -> re.Match[str] | None:
    """Host and program look like "connection refused: ", so something else must show that this is syslog."""
    if priority and priority[2]:
        header = _SYSLOG_5424.match(rest)
    elif (header := _SYSLOG.match(rest)) and not (priority or by_month or header.lastindex):
        return None
    return None if not header or _LEVEL.search(header[0]) or _OPENING_WORD.match(rest) else header


def _level_and_message(text: str, default: str | None) -> tuple[str | None, str]:
    """A level that a sentence only mentions belongs to the message, and yields to `default`."""
    found = _OPENING_LEVEL.match(text) or _LEVEL.search(text, 0, HEAD_CHARS)
    if not found and (word := _OPENING_WORD.match(text)):  # "error reading x"
        return levels.from_word(word[1]), text[word.start(1) :]
    level, start = default, 0
    if found:
        level = levels.from_word(found[found.lastindex or 0])
        if _SENTENCE.search(_BRACKETED.sub("", text[: found.start()])):
            level = default or level
        else:
            start = found.end()
    filler = _FILLER.match(text, start)
    assert filler  # it may be empty
    return level, text[filler.end() :]
