"""The time, level and message among the fields of a JSON or logfmt line."""

import json
import re
from datetime import datetime
from typing import Any

from integrations.logs import levels
from integrations.logs.parsing.stamps import Calendar

Fields = dict[str, Any]

_TIME_KEYS = (
    *("time", "timestamp", "@timestamp", "ts", "t", "@t", "asctime", "datetime", "date", "time_local"),
    *("t.$date", "__realtime_timestamp", "log_time", "time_iso8601", "start_time", "startutc", "timemillis"),
    *("instant.epochsecond", "timeunixnano", "time.timestamp"),
)
_LEVEL_KEYS = (
    *("level", "severity", "levelname", "level_name", "log.level", "loglevel", "log_level", "lvl", "@l", "s"),
    *("@level", "level.name", "severity_text", "severitytext", "priority", "levelno", "level_number"),
    *("level_value", "severity_number", "severitynumber", "l"),
    *(
        f"{holder}.{key}"
        for holder in (
            "attributes",
            "fields",
            "data",
            "payload",
            "context",
            "meta",
            "labels",
            "log",
            "syslog",
        )
        for key in ("level", "severity")
    ),
)
_MESSAGE_KEYS = (
    *("message", "msg", "event", "@m", "@mt", "@message", "log", "short_message", "textpayload"),
    *("fields.message", "body", "body.stringvalue", "m"),
)
_CAUSE_KEYS = ("error", "err", "exception", "exc_info", "error.message", "err.message", "@x")
_STATUS_KEYS = ("status", "status_code", "statuscode", "response_code", "downstreamstatus")
# The journal, GELF and log shippers give a level to a line that they have not read.
_TRANSPORT_KEYS = {"priority", "short_message", "textpayload", "log"}
_WRAPPER_KEYS = {"record", "jsonpayload", "log", "message", "_source"}
_KNOWN_KEYS = {*_TIME_KEYS, *_LEVEL_KEYS, *_MESSAGE_KEYS} - {"body", "start_time", "l", "m"}
_PAIR = re.compile(r'(?<![^ ])([\w.@-]+)=("(?>(?:[^"\\]|\\.)*)"?|[^ ]*)')
_NOTHING = (None, "", False, "null", "nil", "<nil>", "None", "false", "-")


def from_json(text: str) -> Fields | None:
    if not text.startswith("{"):
        return None
    try:
        fields: Fields = json.loads(text.removesuffix(","), strict=False)
    except (ValueError, RecursionError):
        return None
    return fields


def from_logfmt(text: str) -> Fields | None:
    if not _PAIR.match(text):
        return None
    pairs = {key: value.strip('"') for key, value in _PAIR.findall(text)}
    return None if _KNOWN_KEYS.isdisjoint(pairs) else pairs


def flatten(fields: Fields) -> Fields:
    """Text and numbers, down to the second level, under keys in lower case."""
    flat = {key.lower(): value for key, value in fields.items() if isinstance(value, str | int | float)}
    for key, value in fields.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{k}".lower(): v for k, v in value.items() if isinstance(v, str | int | float)}
    return flat


def wrapped(fields: Fields, *, bare: bool) -> Fields | None:
    """A record inside this one. In a `bare` one, which has no level or message, it may be under any key."""
    for key, value in fields.items():
        if isinstance(value, dict) and (bare or key.lower() in _WRAPPER_KEYS) and said(flatten(value)):
            return value
    return None


def relays(flat: Fields) -> bool:
    return not _TRANSPORT_KEYS.isdisjoint(flat)


def time(flat: Fields, calendar: Calendar) -> datetime | None:
    return next(filter(None, (calendar.read(flat[key]) for key in _TIME_KEYS if key in flat)), None)


def level(flat: Fields, calendar: Calendar) -> str | None:
    """A word is preferred to a number, whose scale is seldom named."""
    if "error_severity" in flat:
        return levels.from_postgres(str(flat["error_severity"]), said(flat))
    values = [str(flat[key]).removesuffix(".0") for key in _LEVEL_KEYS if key in flat]
    if named := next(filter(None, map(levels.from_word, values)), None):
        return named
    for number in (int(value) for value in values if value.isdecimal() and len(value) <= 5):
        if levels.scale_is_guessed(number, flat.keys()):
            calendar.note(
                "its levels are numbers on an unnamed scale. 2 to 7 were read as syslog's, on which a lower "
                "one is worse, and 0 and 1 as no level."
            )
        return levels.from_number(number, flat.keys())
    return None


def implied_level(flat: Fields) -> str | None:
    """For a line that names none: an access log's, klog's, or Serilog's, which leaves out `Information`."""
    for key in _STATUS_KEYS:
        if re.fullmatch(r"[1-5]\d\d", status := str(flat.get(key))):
            return levels.from_status(status)
    if named := levels.WORDS.get(str(flat.get("status")).lower()):  # Datadog's name for the level
        return named
    if "v" not in flat and any(flat.get(key) not in _NOTHING for key in _CAUSE_KEYS):
        return "error"
    return "info" if "v" in flat or "@t" in flat else None


def said(flat: Fields) -> str:
    return next((str(flat[key]) for key in _MESSAGE_KEYS if key in flat), "")


def message(flat: Fields, words: str) -> str:
    """The words with the status and the cause or, if there are no words, every field."""
    if not words:
        return " ".join(f"{key}={value}" for key, value in flat.items() if key not in _KNOWN_KEYS)
    statuses = [f"status={flat[key]}" for key in _STATUS_KEYS if key in flat]
    return " ".join([words, *statuses, *(_gist(str(flat[key])) for key in _CAUSE_KEYS if flat.get(key))])


def _gist(trace: str) -> str:
    """The line of an error that names it: last in Python's traces, first in others."""
    lines = trace.strip().split("\n")
    return lines[-1] if lines[0].startswith("Traceback") else lines[0]
