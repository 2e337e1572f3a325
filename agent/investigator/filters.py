"""How a message narrows a read: "the last 20 errors", "in the past hour", "containing timeout"."""

import re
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
