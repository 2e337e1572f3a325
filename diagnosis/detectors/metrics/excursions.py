"""Where a series left its own usual range at the time of the incident: in a step, a climb or a spike."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import median

from diagnosis.window import Window

BEFORE_S = 120  # an alert takes a while to fire, so the peak may come this long before it
AFTER_S = 900
FEWEST = 3  # points that show what is usual
NOISE = 0.02  # the least spread, as a share of the usual level
EARLIER = 0.2  # how much one counts that had ended before the incident
FOOT = 0.2  # of the way up: where a ramp begins


@dataclass(frozen=True)
class Excursion:
    usual: float
    level: float
    score: float  # how far the level is from the usual, in units of the series' own spread
    novelty: float  # from 0 to 1: low for a single sample, a series that often spikes, and what came earlier
    onset: float
    ongoing: bool


def _quantile(values: list[float], share: float) -> float:
    return sorted(values)[round(share * (len(values) - 1))]


def rise(
    times: list[float], values: list[float], window: Window, *, by_ratio: bool = False
) -> Excursion | None:
    """An earlier fault is not this one, so it starts from the peak near the incident and walks outwards.

    `by_ratio` is for positive values such as latency, whose noise grows with their level.
    """
    if len(values) <= FEWEST:
        return None
    heights = [math.log(value) for value in values] if by_ratio else values
    step, noticed = _sampling_step(times, values), window.noticed.timestamp()
    settled = window.settled.timestamp() if window.settled else 0
    first = max(bisect_left(times, max(noticed - max(BEFORE_S, step), settled)), FEWEST)
    last = bisect_right(times, noticed + AFTER_S)
    if first >= last:
        return None
    peak = max(range(first, last), key=heights.__getitem__)
    # A fault can fill most of a short history, so the median would not do.
    low = _quantile(_evenly(times, heights, peak), 0.1)
    halfway = (low + heights[peak]) / 2
    start, end = _edge(heights, peak, -1, halfway), _edge(heights, peak, 1, halfway)
    level = median(heights[start : end + 1])
    foot = low + FOOT * (level - low)
    while start > FEWEST and foot < heights[start - 1] <= heights[start]:
        start -= 1
    before = _evenly(times, heights, start)
    if len(before) < FEWEST or level <= (usual := median(before)):
        return None
    deviation = 1.5 * median(abs(each - usual) for each in before)
    spread = max(deviation, NOISE if by_ratio else NOISE * abs(usual), 1e-9)
    middle = (usual + level) / 2
    spikes = sum(high for high, _ in groupby(each > middle for each in before))
    samples = max((times[end] - times[start]) / step + 0.5, 1)
    ongoing = end == len(heights) - 1 or heights[-1] > middle
    if times[start] < settled and times[end] < noticed and not ongoing:
        return None  # it was the last incident's
    plain = math.exp if by_ratio else float
    return Excursion(
        usual=plain(usual),
        level=plain(level),
        score=(level - usual) / spread,
        novelty=samples**2
        / (samples**2 + spikes + 0.25)
        * (EARLIER if times[end] + 2 * step < noticed and not ongoing else 1),
        onset=times[start],
        ongoing=ongoing,
    )


def _sampling_step(times: list[float], values: list[float]) -> float:
    """Asked more often than it scrapes, Prometheus repeats a sample for up to five minutes."""
    turns = [time for time, (one, other) in zip(times[1:], pairwise(values), strict=True) if one != other]
    gaps = [later - earlier for earlier, later in pairwise(turns if len(turns) > FEWEST else times)]
    return min(max(_quantile(gaps, 0.1), 1), 300)


def _evenly(times: list[float], heights: list[float], end: int) -> list[float]:
    """The points before `end`, thinned so that the finely read last minutes do not outvote the rest."""
    apart, kept, latest = min(60, (times[end] - times[0]) / 20), [], -math.inf
    for time, height in zip(times[:end], heights, strict=False):
        if time - latest >= apart:
            kept.append(height)
            latest = time
    return kept


def _edge(heights: list[float], place: int, direction: int, least: float) -> int:
    """The end of the run of points over `least`. One alone that is not does not end it."""
    while over := [
        at
        for at in (place + direction, place + 2 * direction)
        if 0 <= at < len(heights) and heights[at] > least
    ]:
        place = over[0]
    return place
