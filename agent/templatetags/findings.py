"""Parts of a finding's card."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django import template

from core.web import charts

register = template.Library()

# By pattern, because a long line is cut and is then no longer JSON.
_MESSAGE = re.compile(r'"(?:msg|message)"\s*:\s*"((?:[^"\\]|\\.)+)"')


@register.inclusion_tag("parts/chart.html")
def cause_chart(chart: dict[str, Any], events: Iterable[charts.Event] = ()) -> dict[str, Any]:
    since, until = datetime.fromisoformat(chart["since"]), datetime.fromisoformat(chart["until"])
    drawn = charts.line_chart(
        [chart.get("_points", [])],
        span=(until - since).total_seconds(),
        label=f"Chart of {chart['metric']}",
        marks=charts.marks(events, since, until),
    )
    return {"chart": drawn, "since": since, "until": until, "layout": "%H:%M %Z"}


@register.filter
def json_message(line: str) -> str:
    """The message of a log line in JSON, with its escapes as they were written. Empty for any other line."""
    found = _MESSAGE.search(line) if line.startswith("{") else None
    return found[1] if found else ""


@register.filter
def main_evidence(cause: dict[str, Any]) -> dict[str, Any]:
    """Of the weightiest, one that quotes a line: from the service's own log before a caller's."""
    evidence = cause["evidence"]
    own = [each for each in evidence[:3] if each["line"] and each["kind"] == "log"]
    quoting = [each for each in evidence[:2] if each["line"]]
    is_charted = bool(evidence) and evidence[0]["kind"] == "metric"
    return dict(next(iter([*own, *quoting, *evidence] if quoting or is_charted else evidence), {}))
