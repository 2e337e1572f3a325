"""Whether one kind of line is new, surging or chronic, when it began, and whether it goes on."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from itertools import accumulate, pairwise
from statistics import median

from diagnosis.window import Window

SIGNIFICANT = 6  # a log-likelihood ratio that steady noise seldom reaches
SURGE = 4  # times the earlier rate
RECENT = timedelta(minutes=10)
LATE = timedelta(minutes=15)
LULL = timedelta(minutes=15)
SHORT_LULL = timedelta(seconds=45)  # before a steady stream of lines
STREAM = 20
SHORT_PAUSE = timedelta(seconds=10)
START_UP_S = 3
PACE_LINES = 500


class Trend(StrEnum):
    NEW = "new"
    SURGING = "surging"
    UNDATED = "undated"  # the log does not reach back far enough to tell
    CHRONIC = "chronic"


def usual_pause(times: list[datetime]) -> timedelta | None:
    """A log that holds only what was written at start-up has none, and its silence says nothing."""
    gaps = sorted(later - earlier for earlier, later in pairwise(times[-PACE_LINES:]))
    if len(gaps) < 4 or (times[-1] - times[0]).total_seconds() < START_UP_S:
        return None
    # In a log of bursts most gaps are short, though most of the time goes by in the long ones.
    halfway = bisect_left(list(accumulate(gaps)), sum(gaps, timedelta()) / 2)
    return gaps[max(len(gaps) * 49 // 50, halfway)]


@dataclass
class History:
    spans: list[tuple[datetime, datetime]]
    window: Window
    last_line: datetime

    def _watched(self, moment: datetime) -> float:
        """Seconds of the log that were read, up to this moment."""
        return sum((min(end, moment) - start).total_seconds() for start, end in self.spans if start < moment)

    def judge(self, moments: list[datetime]) -> tuple[Trend, int, float] | None:
        """The trend, the first line that belongs to it, and its weight. None for an earlier incident's lines."""
        noticed = self.window.noticed
        start = self._change(moments)
        if start is not None:
            start = self._latest_burst(moments, start)
            trend, weight = Trend.SURGING if start else Trend.NEW, 1.0
        elif self._preceded(moments):
            start, trend, weight = 0, Trend.NEW, 0.8
        elif moments[0] >= noticed - RECENT:
            start, trend, weight = 0, Trend.UNDATED, 0.55
        else:
            return Trend.CHRONIC, 0, 0.0
        start = self._since_settled(moments, start)
        if start == len(moments):
            return None
        if moments[start] > noticed + LATE:  # a cause comes before its effect
            weight *= 0.4
        return trend, start, weight

    def _change(self, moments: list[datetime]) -> int | None:
        """Where the rate jumps, if it does: the likeliest split into a slow and a fast Poisson process."""
        seconds = [self._watched(moment) for moment in moments]
        total, best, found = len(seconds), float(SIGNIFICANT), None
        end = max(seconds[-1], min(self._watched(self.last_line), self._watched(self.window.noticed)))
        for before, at in enumerate(seconds[:-2]):
            after, rest = total - before, max(end - at, 1) * (1 + 1 / (total - before))
            if at <= 0 or after / rest < SURGE * before / at:
                continue
            gain = after * math.log(after / rest) - total * math.log(total / (at + rest))
            gain += before * math.log(before / at) - math.log(total) if before else 0
            if gain > best:
                best, found = gain, before
        return found

    def _latest_burst(self, moments: list[datetime], start: int) -> int:
        """The same trouble may have come and gone earlier."""
        gaps = [later - earlier for earlier, later in pairwise(moments[start:])]
        usual = 20 * median(gap.total_seconds() for gap in gaps)
        for place in range(bisect_right(moments, self.window.noticed + RECENT) - 1, start, -1):
            lull = SHORT_LULL if len(moments) - place >= STREAM else LULL
            if self._watched(moments[place]) - self._watched(moments[place - 1]) > max(
                lull.total_seconds(), usual
            ):
                return place
        return start

    def _since_settled(self, moments: list[datetime], start: int) -> int:
        """Trouble that had stopped when the last incident was resolved was part of that one."""
        settled = self.window.settled
        if not settled or (end := bisect_right(moments, settled)) <= start:
            return start
        if end == len(moments) and self.last_line > settled:
            return end
        pace = (moments[end - 1] - moments[start]) / (end - start)
        resumed = moments[end] if end < len(moments) else settled
        return end if resumed - moments[end - 1] > max(SHORT_PAUSE, 5 * pace) else start

    def _preceded(self, moments: list[datetime]) -> bool:
        """Whether the log ran for a good while without it, though too few lines prove a change of rate."""
        quiet, lasted = self._watched(moments[0]), self._watched(moments[-1]) - self._watched(moments[0])
        if moments[0] >= self.window.noticed - RECENT:
            return quiet > max(START_UP_S, 3 * lasted / len(moments))
        return moments[0] >= self.window.since and quiet > max(START_UP_S, 2 * lasted)

    def _gap(self, burst: list[datetime], end: datetime) -> float:
        """1 if it goes on until then, and less the more surely it had stopped."""
        over = min(end, self.last_line) - burst[-1]
        pace = (burst[-1] - burst[0]) / len(burst)
        if over > max(RECENT, 5 * pace):
            return 0.2
        return 0.25 if len(burst) > 4 and over > max(SHORT_PAUSE, 10 * pace) else 1

    def lasts(self, burst: list[datetime]) -> float:
        """Trouble that stopped before the incident, in a log that went on, was most likely something else."""
        return self._gap(burst, self.window.noticed)

    def goes_on(self, burst: list[datetime]) -> bool:
        return self._gap(burst, self.window.until) == 1
