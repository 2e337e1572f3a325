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
    """The weightiest, or the next if only that quotes a line."""
    first = cause["evidence"][:2]
    return dict(next((each for each in first if each["line"]), first[0] if first else {}))
