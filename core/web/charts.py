"""A small line chart, as inline SVG: no script, and coloured by the stylesheet."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import groupby

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

WIDTH, HEIGHT, MARGIN = 600, 100, 3
MAX_MARKS, MARK_ROW = 4, 16
Points = list[tuple[float, float | None]]
Event = tuple[datetime, str]  # such as a deploy
Mark = tuple[float, str]  # how far across the chart, from 0 to 1


def marks(events: Iterable[Event], since: datetime, until: datetime) -> list[Mark]:
    """The latest few events within the period, oldest first."""
    within = sorted(each for each in events if since < each[0] <= until)
    return [((time - since) / (until - since), text) for time, text in within[-MAX_MARKS:]]


def _marked(marks: Sequence[Mark]) -> SafeString:
    """A drawing of its own, because the chart's is stretched and would distort the words. Each has its own row."""
    drawn = format_html_join(
        "",
        '<line x1="{0}" x2="{0}" y2="100%"/><text x="{0}" y="{1}" dx="{2}" text-anchor="{3}">{4}</text>',
        (
            (f"{x:.1%}", row * MARK_ROW, *((-5, "end") if x > 0.5 else (5, "start")), text)
            for row, (x, text) in enumerate(marks, 1)
        ),
    )
    return format_html('<svg class="marks">{}</svg>', drawn) if marks else drawn


def line_chart(lines: list[Points], *, span: float, label: str, marks: Sequence[Mark] = ()) -> SafeString:
    """x runs from 0 to `span`. The scale includes zero, so that noise does not look like an outage."""
    values = [y for points in lines for _, y in points if y is not None]
    low, high = min([0, *values]), max([0, *values])
    # Halved, because the difference of two finite floats can overflow.
    half_range = (high / 2 - low / 2) or 1

    def place(x: float, y: float) -> str:
        height = (y / 2 - low / 2) / half_range * (HEIGHT - 2 * MARGIN)
        return f"{x / (span or 1) * WIDTH:.1f},{HEIGHT - MARGIN - height:.1f}"

    def path(points: Points) -> str:
        runs = groupby(points, key=lambda point: point[1] is not None)
        # `h0` makes a lone point visible, as a line of no length with round caps.
        return "".join(f"M{' '.join(place(x, y or 0) for x, y in run)}h0" for known, run in runs if known)

    return format_html(
        '<div class="chart"><div class="scale"><span>{}</span><span>{}</span></div>'
        '<svg viewBox="0 0 {} {}" preserveAspectRatio="none" role="img" aria-label="{}">{}</svg>{}</div>',
        f"{high:.3g}",
        f"{low:.3g}",
        WIDTH,
        HEIGHT,
        label,
        format_html_join("", '<path class="line" d="{}"/>', ((path(points),) for points in lines)),
        _marked(marks),
    )
