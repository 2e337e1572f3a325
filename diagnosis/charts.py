"""The series that shows a cause best, cut down for a small chart."""

from bisect import bisect_left
from datetime import UTC, datetime

from diagnosis.ranking import Verdict
from diagnosis.results import Chart
from diagnosis.window import Window

MAX_POINTS = 40
LEAST_BEFORE_S = 300


def chart(cause: Verdict, window: Window) -> Chart | None:
    shown = max((each for each in cause.anomalies if each.series), key=lambda each: each.size, default=None)
    if not (shown and shown.series):
        return None
    times, values = shown.series.times, shown.series.values
    began = (shown.onset or window.noticed).timestamp()
    first = min(bisect_left(times, began - max(LEAST_BEFORE_S, 2 * (times[-1] - began))), len(times) - 2)
    every = -((first - len(times)) // MAX_POINTS)
    kept = range(len(times) - 1, first - 1, -every)[::-1]
    return Chart(
        metric=shown.series.name,
        since=datetime.fromtimestamp(times[kept[0]], UTC),
        until=datetime.fromtimestamp(times[-1], UTC),
        points=[(round(times[at] - times[kept[0]]), float(f"{values[at]:.4g}")) for at in kept],
    )
