"""Loki's `query_range`, built from its API documentation, for the part of LogQL that the reader sends."""

import json
import re

import re2

from tests.support.http import Reply

PATH = "/loki/api/v1/query_range"
HOUR = 3600 * 10**9
STRING = r'"(?:[^"\\]|\\.)*"'
LABEL_FILTER = rf"(\w+)=~({STRING})"
QUERY = re.compile(
    rf'\{{app="(\w+)"\}}((?: [|!]~ {STRING})*)(?: \| ({LABEL_FILTER}(?: or {LABEL_FILTER})*))?'
)


class Loki:
    def __init__(self):
        self.entries = []

    def push(self, time, text, **labels):
        """Each line becomes an entry, a nanosecond after the one before."""
        for each in text.split("\n"):
            nanoseconds = round(time.timestamp() * 1000) * 10**6 + len(self.entries)
            self.entries.append((nanoseconds, {"app": "shop", **labels}, each))

    def __call__(self, request):
        query, limit = QUERY.fullmatch(request.query["query"]), int(request.query.get("limit", 100))
        start, end = int(request.query["start"]), int(request.query["end"])
        if not query:
            return Reply(400, "parse error at line 1, col 1: syntax error")
        if limit > 5000 or not 0 <= end - start <= 721 * HOUR:
            return Reply(400, "the query exceeds a limit")
        found = [each for each in self.entries if start <= each[0] < end and _matches(query, *each[1:])]
        found.sort(key=lambda each: each[0], reverse=request.query.get("direction") != "forward")
        streams = {}
        for nanoseconds, labels, text in found[:limit]:
            stream = streams.setdefault(repr(labels), {"stream": labels, "values": []})
            stream["values"].append([str(nanoseconds), text])
        return Reply(
            json={"status": "success", "data": {"resultType": "streams", "result": [*streams.values()]}}
        )


def _matches(query, labels, text):
    line_filters = re.findall(rf" ([|!])~ ({STRING})", query[2])
    label_filters = re.findall(LABEL_FILTER, query[3] or "")
    return (
        labels["app"] == query[1]
        and all(bool(re2.search(json.loads(regex), text)) == (sign == "|") for sign, regex in line_filters)
        and (
            not label_filters
            or any(re2.fullmatch(json.loads(r), labels.get(k, "")) for k, r in label_filters)
        )
    )
