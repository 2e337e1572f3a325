"""The durations in a log's ordinary request lines, as a series of latency."""

import re
from collections import defaultdict

from diagnosis.detectors.logs import lines
from diagnosis.snapshot import Seen, Series
from integrations.logs.records import Record

NAME = "request time in its log"
FEWEST = 20
NEAR = 250  # lines
BUCKET = 5  # lines, at least
MAX_BUCKETS = 200
READ_CHARS = 600
LEAST_S = 0.001  # a log may round to 0, which in a series of latency means no requests
INSTANT_S = 0.05  # below this, a request that takes ten times as long is still instant

_SECONDS = {
    "ns": 1e-9,
    "us": 1e-6,
    "µs": 1e-6,
    "ms": 1e-3,
    "millis": 1e-3,
    "s": 1,
    "sec": 1,
    "seconds": 1,
    "": 1,
}
_UNIT = r"ns|us|µs|ms|millis|seconds|sec|s"
_DURATION = re.compile(
    rf"(?P<key>duration|latency|elapsed|took|(?:request|response|time).?(?:time|taken)|\brt|\bin)[_.]?(?P<in_key>{_UNIT})?"
    rf"\"?[=: ] ?\"?(?P<number>\d+(?:\.\d+)?) ?(?P<unit>{_UNIT})?\b"
    r"|\b[1-5]\d\d (?P<millis>\d+(?:\.\d+)?) ?ms\b"
    r'|http/[\d.]+" \d{3} .*" (?P<nginx>\d+\.\d{3})\b'
)
_REQUEST = re.compile(r"\b(get|post|put|patch|delete|head|req\w*|rpc|served|handled|status)\b")


def _seconds(text: str) -> tuple[str, float] | None:
    """How the line gives its duration, and the duration."""
    for found in _DURATION.finditer(text):
        if found["nginx"] or found["millis"]:
            return "", float(found["nginx"] or 0) or float(found["millis"] or 0) / 1000
        unit = found["unit"] or found["in_key"] or ""
        if unit or found["key"] != "in":
            return found["key"], float(found["number"]) * _SECONDS[unit]
    return None


def _thinned(records: list[Record], noticed: float) -> list[Record]:
    """All the lines around the incident and at the log's end, and a sample of the rest."""
    at = sum(bool(each.time and each.time.timestamp() < noticed) for each in records)
    every = len(records) // NEAR + 1
    return [
        each
        for place, each in enumerate(records)
        if abs(place - at) < NEAR or len(records) - place < NEAR / 2 or not place % every
    ]


def series(seen: Seen, noticed: float) -> list[Series]:
    records = [*seen.log.glimpses, *_thinned(seen.log.records, noticed)] if seen.log else []
    points = defaultdict(list)
    for record in lines.without_checks(records, seen):
        text = record.text[:READ_CHARS].lower()
        if record.time and _REQUEST.search(text) and (found := _seconds(text)):
            points[found[0]].append((record.time.timestamp(), found[1]))
    timed = sorted(points[max(points, key=lambda key: len(points[key]), default="")])
    if len(timed) < FEWEST:
        return []
    size = max(BUCKET, len(timed) // MAX_BUCKETS)
    buckets = [timed[max(end - size, 0) : end] for end in range(len(timed), size - 1, -size)][::-1]
    # The upper quarter: one slow route among several shows, and one slow request does not.
    values = [max(sorted(value for _, value in each)[len(each) * 3 // 4], LEAST_S) for each in buckets]
    return [Series(NAME, "latency", "", [each[0][0] for each in buckets], values)]
