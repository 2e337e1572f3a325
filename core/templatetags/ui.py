"""Tags and filters available in every template."""

import json
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import dropwhile, islice, zip_longest
from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from core.web import charts, freshness, live, markdown, zones

register = template.Library()
register.simple_tag(live.stream_url, name="live_url")
register.simple_tag(lambda: freshness.stale, name="staleness")
register.filter(zones.beside_utc)

_CODE = re.compile(r"(<code\b.*?</code>)", re.DOTALL)


def _time(markup: str, value: datetime | str | None, layout: str) -> str:
    if not value:
        return ""
    time = (datetime.fromisoformat(value) if isinstance(value, str) else value).astimezone(UTC)
    return format_html(markup, time.isoformat(), zones.local(time).strftime(layout))


@register.filter
def moment(value: datetime | str | None) -> str:
    """A time. The page's script makes it relative, with the exact time and the viewer's zone on hover."""
    return _time('<time datetime="{}">{}</time>', value, "%Y-%m-%d %H:%M:%S %Z")


@register.filter
def clock(value: datetime | str | None, layout: str = "%b %d, %Y, %H:%M %Z") -> str:
    """A time that stays exact, in the viewer's zone: for a record, or a chart's axis."""
    return _time('<time datetime="{}" class="exact">{}</time>', value, layout)


@register.filter
def day(value: datetime | None) -> str:
    """A heading for what happened on one of the viewer's days."""
    return f"{zones.local(value):%A, %b %d, %Y (%Z)}" if value else ""


@register.filter
def duration(span: timedelta) -> str:
    """In its two largest units, such as `1 h 5 min`."""
    minutes, seconds = divmod(max(round(span.total_seconds()), 0), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = dropwhile(lambda part: not part[0], [(days, "d"), (hours, "h"), (minutes, "min"), (seconds, "s")])
    return " ".join(f"{number} {unit}" for number, unit in islice(parts, 2) if number) or "0 s"


@register.filter
def badge(state: str) -> SafeString:
    """A severity or status: the stylesheet gives it a colour and a mark, and the word stays."""
    return format_html('<span class="badge" data-state="{}">{}</span>', state, words(state))


@register.filter
def pretty_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def plain(value: Any) -> str:
    """A JSON value in running text."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@register.filter
def summarised(value: Any) -> str:
    """A JSON value without its outer brackets: a line for each key, or a list with commas."""
    if isinstance(value, dict):
        return "\n".join(f"{name}: {plain(item)}" for name, item in value.items())
    return ", ".join(map(plain, value)) if isinstance(value, list) else plain(value)


@register.filter
def words(name: str) -> str:
    return name.replace("_", " ")


@register.filter
def pairs(value: dict[str, Any]) -> list[tuple[str, Any]]:
    """In a template `value.items` would mean the key "items", where someone's data has one."""
    return list(value.items())


@register.filter
def document(text: str) -> SafeString:
    """Markdown from the operator's own files."""
    return markdown.render(text, outside_links=True)


@register.filter
def answer(text: str) -> SafeString:
    """Markdown from a model, without outside links: an injected prompt could have asked for one."""
    pieces = _CODE.split(markdown.render(text, outside_links=False))
    pieces[::2] = map(zones.beside_utc, pieces[::2])  # a quoted log line stays as it was written
    return SafeString("".join(pieces))


@register.simple_tag(takes_context=True)
def nav_link(context: template.RequestContext, route: str, label: str, section: str = "") -> SafeString:
    path, start = context.request.path, reverse(section or route)
    current = "page" if (path == start if start == "/" else path.startswith(start)) else "false"
    return format_html('<a href="{}" aria-current="{}">{}</a>', reverse(route), current, label)


@register.simple_tag(takes_context=True)
def refreshes_on(context: template.RequestContext, element: str, *topics: str) -> SafeString:
    """Attributes for an element that is fetched again from this same page when one of `topics` is announced."""
    return format_html(
        'id="{0}" data-topics="{1}" hx-get="{2}" hx-trigger="refresh consume" hx-select="#{0}" '
        'hx-swap="outerHTML" hx-disinherit="*"',
        element,
        " ".join(topics),
        context.request.get_full_path(),
    )


@register.filter
def exact(value: Any) -> str:
    """A JSON value with its invisible and direction-changing characters escaped."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)


@register.filter
def inline(arguments: Any) -> str:
    """A call's arguments on one line. The first is usually its subject, and needs no name."""
    if not isinstance(arguments, dict):
        return plain(arguments)
    subjects = ("service", "name", "incident_id", "slug")
    named = [f"{name}: {plain(value)}" for name, value in arguments.items() if name not in subjects]
    return " · ".join([plain(arguments[name]) for name in subjects if name in arguments] + named)


@register.filter
def alone(value: Any) -> list[Any]:
    """A list of this one value, for a template that expects several."""
    return [value] if value else []


@register.filter
def marked(line: str, arguments: dict[str, Any]) -> SafeString:
    """A log line, with what was searched for marked."""
    query = arguments.get("query")
    pieces = re.split(f"({re.escape(query)})", line, flags=re.IGNORECASE) if query else [line]
    pairs = zip_longest(pieces[::2], pieces[1::2])
    return format_html_join(
        "", "{}{}", ((text, format_html("<mark>{}</mark>", hit) if hit else "") for text, hit in pairs)
    )


@register.filter
def evidence_templates(tool: str) -> list[str]:
    return [f"evidence/tools/{tool}.html", "evidence/any.html"]


@register.inclusion_tag("parts/chart.html")
def metric_chart(
    metric: dict[str, Any], since: str, until: str, events: Iterable[charts.Event] = ()
) -> dict[str, Any]:
    """It begins with its first point, so that a young series is not squeezed against the right edge."""
    lines = [series.get("_points", []) for series in metric["series"]]
    skipped = min((points[0][0] for points in lines if points), default=0)
    start, end = datetime.fromisoformat(since) + timedelta(seconds=skipped), datetime.fromisoformat(until)
    chart = charts.line_chart(
        [[(x - skipped, y) for x, y in points] for points in lines],
        span=(end - start).total_seconds(),
        label=f"Chart of {metric['name'] or metric['query']}",
        marks=charts.marks(events, start, end),
    )
    return {"chart": chart, "since": start, "until": end, "layout": "%b %d, %H:%M %Z"}
