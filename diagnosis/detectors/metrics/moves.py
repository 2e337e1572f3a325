"""Which of a service's series moved the wrong way, and how clearly."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from statistics import median

from diagnosis.detectors.metrics import durations
from diagnosis.detectors.metrics.excursions import Excursion, rise
from diagnosis.detectors.metrics.signals import Signal, signal
from diagnosis.snapshot import Seen, Series
from diagnosis.window import Window

SCORE = 4  # so many spreads from the usual make a series half as anomalous as one can be
RATIO = 1.5  # and so does this many times the usual
FAILED = 0.003  # a share of requests that is as good as none
AROUND_S = 600


@dataclass
class Move:
    series: Series
    signal: Signal  # a fall in success is a rise in errors
    excursion: Excursion
    strength: float  # from 0 to 1
    before: float  # as the series has them
    after: float

    @property
    def by(self) -> float:
        return self.excursion.level - self.excursion.usual


@dataclass
class Measured:
    """One service's series."""

    series: list[Series]
    moves: list[Move]
    traffic: float | None  # around the incident

    @property
    def clear_moves(self) -> list[Move]:
        return [each for each in self.moves if each.strength >= 0.5]

    def has(self, name: str) -> bool:
        return any(each.name == name for each in self.series)

    def moved(self, name: str) -> float:
        """By how much, allowing for how sure that is."""
        return max(
            (each.by * min(1, 2 * each.strength) for each in self.moves if each.series.name == name),
            default=0,
        )

    def usual(self, name: str) -> float:
        moved = [each.excursion.usual for each in self.moves if each.series.name == name]
        return max(moved or [median(each.values) for each in self.series if each.name == name], default=0)


def half(value: float, at: float) -> float:
    """0 at 0, a half at `at`, and towards 1."""
    return value**2 / (value**2 + at**2)


def measure(seen: Seen, window: Window) -> Measured:
    series = [*seen.series, *durations.series(seen, window.noticed.timestamp())]
    longest = max((each.times for each in seen.series), key=len, default=[])
    moves = [move for each in series if (move := _move(each, window, longest))]
    counts = [each for each in seen.series if signal(each) == Signal.TRAFFIC]
    recent = [
        each.values[bisect_left(each.times, window.noticed.timestamp() - AROUND_S) :] or each.values
        for each in counts
    ]
    return Measured(series, moves, sum(sum(each) / len(each) for each in recent) if counts else None)


def _move(series: Series, window: Window, scraped: list[float]) -> Move | None:
    measures, points = signal(series), dict(zip(series.times, series.values, strict=True))
    top = 100 if max(series.values) > 1.5 else 1  # of a share
    if measures == Signal.LATENCY:  # with no requests there is no latency, though a query may give 0
        points = {time: value for time, value in points.items() if value > 0}
    elif measures == Signal.SUCCESS:
        points = {time: 1 - value / top for time, value in points.items()}
    elif measures == Signal.ERRORS:  # a counter often has no series until the first error
        points = dict.fromkeys(scraped, 0.0) | points
    times = sorted(points)
    values = [points[time] for time in times]
    found = rise(times, values, window, by_ratio=measures == Signal.LATENCY)
    fall = rise(times, [-value for value in values], window) if measures == Signal.OTHER else None
    if fall and (not found or fall.score > found.score):
        before, after, found = -fall.usual, -fall.level, fall
    elif not found:
        return None
    elif measures == Signal.SUCCESS:
        before, after = top * (1 - found.usual), top * (1 - found.level)
    else:
        before, after = found.usual, found.level
    low, high = sorted([abs(found.usual), abs(found.level)])
    if series.name == durations.NAME:
        low, high = max(low, durations.INSTANT_S), max(high, durations.INSTANT_S)
    floor = FAILED if measures == Signal.SUCCESS else high / 100
    ratio = math.log((high + floor) / (low + floor))
    strength = half(found.score, SCORE) * half(ratio, math.log(RATIO)) * found.novelty
    return Move(
        series, Signal.ERRORS if measures == Signal.SUCCESS else measures, found, strength, before, after
    )
