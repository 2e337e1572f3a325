"""Sums up a series of numbers over time, so that a model need not read its points."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from statistics import mean, median_high, median_low

WINDOW = 3  # a level is the median of this many points, so one stray point is no shift
MIN_TIMES_NOISE = 6  # a steady climb scores WINDOW, so a counter is no shift either
MIN_CHANGE = 0.1  # of the larger level


@dataclass(frozen=True)
class Shift:
    at: datetime  # the first point that has left the old level
    before: float
    after: float

    @property
    def change(self) -> float:
        """As a share of the larger level."""
        scale = max(abs(self.before), abs(self.after))
        return abs(self.after / scale - self.before / scale) if scale else 0


@dataclass(frozen=True)
class Summary:
    first: float
    last: float
    min: float
    max: float
    mean: float
    last_at: datetime
    shift: Shift | None  # the largest change of level, if it stands out from the noise


def summarize(samples: Sequence[tuple[datetime, float]]) -> Summary | None:
    """Takes finite values, oldest first."""
    if not samples:
        return None
    times, values = zip(*samples, strict=True)
    shift = _largest_shift(times, values)
    return Summary(values[0], values[-1], min(values), max(values), mean(values), times[-1], shift)


def _largest_shift(times: Sequence[datetime], values: Sequence[float]) -> Shift | None:
    if len(values) < 2 * WINDOW:
        return None
    steps = [after - before for before, after in pairwise(values)]  # steps[i] leads from point i to the next
    noise = median_high(map(abs, steps))

    def level_until(index: int) -> float:
        return median_low(values[max(0, index + 1 - WINDOW) : index + 1])

    def level_from(index: int) -> float:
        return median_low(values[index : index + WINDOW])

    moves = {i: level_from(i + 1) - level_until(i) for i in range(WINDOW - 1, len(values) - WINDOW)}
    near = max(moves, key=lambda i: abs(moves[i]))
    if abs(moves[near]) <= MIN_TIMES_NOISE * noise:
        return None
    # Medians place a shift only to within a point, and `rate()` smears one over several. Find both its ends.
    sign = 1 if moves[near] > 0 else -1
    start = end = max(range(near - 1, near + 2), key=lambda i: sign * steps[i])
    while start > 0 and sign * steps[start - 1] > WINDOW * noise:
        start -= 1
    while end + 1 < len(steps) and sign * steps[end + 1] > WINDOW * noise:
        end += 1
    shift = Shift(times[start + 1], level_until(start), level_from(end + 1))
    return shift if shift.change >= MIN_CHANGE else None
