"""Parts of a finding's card."""

from datetime import datetime
from typing import Any

from django import template
from django.utils.safestring import SafeString

from core.web import charts

register = template.Library()


@register.simple_tag
def cause_chart(chart: dict[str, Any]) -> SafeString:
    span = datetime.fromisoformat(chart["until"]) - datetime.fromisoformat(chart["since"])
    return charts.line_chart(
        [chart.get("_points", [])], span=span.total_seconds(), label=f"Chart of {chart['metric']}"
    )


@register.filter
def main_evidence(cause: dict[str, Any]) -> dict[str, Any]:
    """Of the weightiest, one that quotes a line: from the service's own log before a caller's."""
    evidence = cause["evidence"]
    own = [each for each in evidence[:3] if each["line"] and each["kind"] == "log"]
    quoting = [each for each in evidence[:2] if each["line"]]
    return dict(next(iter([*own, *quoting] if quoting else evidence), {}))
