"""How a message narrows a read: "the last 20 errors", "containing timeout", "between 11:00 and 11:05"."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from agent.investigator.intents import SYMPTOM
from agent.investigator.subjects import SERVICE, Message

_SINCE = re.compile(
    r"\b(?:last|past|since|within) (?:(\d{1,4}) ?|an? )?(s|m|h|d|w)(?:ec\w*|in\w*|(?:ou)?rs?|ays?|eeks?)?\b"
)
_LIMIT = re.compile(r"\b(\d{1,4}) (?:\w+ ){0,2}(?:lines|logs|errors|warnings|entries)\b")
_QUERY = re.compile(
    r"(?:\b(?:containing|matching|mentioning|mentions? of)|^(?:search|grep|check)\b.*\bfor|\blogs?\b.* with|^grep)"
    r" (?!the |SERVICE|INCIDENT)(.+?)"
    r"(?: (?:in|from|on|since|over|during|between|around|(?:at|after|before) (?=\d))\b.*)?[.?!]*$"
)

DAY = timedelta(days=1)
NEARBY = timedelta(minutes=5)
RUN_UP = timedelta(minutes=15)

_CLOCK = r"((?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d)?(?: ?[ap]m)?|(?:1[0-2]|0?[1-9]) ?[ap]m)\b"
_THE_INCIDENT = r"(?:it|that|this|then|(?:the |that |this )?(?:incident|outage|alert|INCIDENT))\b"
_FORMS = {
    "between": rf"\b(?:between|from) {_CLOCK}(?: utc)? ?(?:and|to|until|-|–) ?{_CLOCK}",
    "since": rf"\b(?:since|after|from) {_CLOCK}",
    "until": rf"\b(?:before|until|up to) {_CLOCK}",
    "at": rf"\b(?:at|around|about|near) {_CLOCK}",
    "before": rf"\b(?:before|leading up to) {_THE_INCIDENT}",
    "around": rf"\b(?:around|at) (?:that|the) time\b|\baround {_THE_INCIDENT}|\bwhen it (?:started|began|broke)",
}


def filters_in(message: Message, intent: str) -> dict[str, Any]:
    plain, filters = message.plain, dict[str, Any]()
    if intent not in ("logs", "patterns", "changes", "metrics"):
        return filters
    if since := _SINCE.search(plain):
        count, unit = int(since[1] or 1), since[2]
        filters["since"] = f"{7 * count}d" if unit == "w" else f"{count}{unit}"
    elif day := re.search(r"\b(today|yesterday)\b", plain):
        filters["since"] = "24h" if day[1] == "today" else "48h"
    return filters | _of_lines(message) if intent == "logs" else filters


def _of_lines(message: Message) -> dict[str, Any]:
    plain, filters = message.plain, dict[str, Any]()
    if limit := _LIMIT.search(_SINCE.sub("", plain)):
        filters["limit"] = max(1, min(int(limit[1]), 100))
    if level := re.search(r"\b(error|exception|trace|warn)", plain):
        filters["level"] = "warning" if level[1] == "warn" else "error"
    if message.quotes:
        filters["query"] = message.quotes[0][:500]
    elif (query := _QUERY.search(plain)) and not re.fullmatch(r"errors?|warnings?|it|that service", query[1]):
        filters["query"] = query[1].replace(SERVICE, next(iter(message.services), ""))[:500]
    elif symptom := re.search(SYMPTOM, _LIMIT.sub("", _SINCE.sub("", plain))):
        filters["query"] = "memory" if symptom[1] == "oom" else symptom[1]
    if "query" in filters and not re.search(r"\b(error|warn)", plain.replace(filters["query"], "")):
        filters.pop("level", None)
    return filters


@dataclass(frozen=True)
class Period:
    """Times given without a day: "since 11:00", "before it started"."""

    form: str
    clocks: tuple[timedelta, ...]  # from midnight, UTC

    def bounds(self, opened: datetime | None, now: datetime) -> dict[str, str]:
        """A clock time is the one nearest to the incident's opening; with no incident, the last that was."""
        if self.clocks:
            latest = min(opened + DAY / 2, max(now, opened)) if opened else now
            midnight = latest.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
            at = latest - (latest - midnight - self.clocks[0]) % DAY
            end = at + (self.clocks[-1] - self.clocks[0]) % DAY
        elif opened:
            at = end = opened
        else:
            return {}
        found = {
            "between": {"since": at, "until": end},
            "since": {"since": at},
            "until": {"until": at},
            "at": {"since": at - NEARBY, "until": at + NEARBY},
            "before": {"until": at},
            "around": {"since": at - RUN_UP, "until": at + NEARBY},
        }
        return {name: time.isoformat() for name, time in found[self.form].items()}


def period_in(plain: str) -> Period | None:
    for form, pattern in _FORMS.items():
        if found := re.search(pattern, plain):
            return Period(form, tuple(map(_from_midnight, found.groups())))
    return None


def _from_midnight(clock: str) -> timedelta:
    hours, minutes, seconds, *_ = *map(int, re.findall(r"\d+", clock)), 0, 0
    if clock.endswith("m"):
        hours = hours % 12 + (12 if clock.endswith("pm") else 0)
    return timedelta(hours=hours, minutes=minutes, seconds=seconds)
