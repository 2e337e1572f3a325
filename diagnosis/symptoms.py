"""What one log shows: its kinds of trouble, which of them are new, and whether it fell silent."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from itertools import pairwise
from statistics import median

from diagnosis import vocabulary
from diagnosis.mentions import READ_CHARS, Speaker
from diagnosis.sampling import Sample
from diagnosis.vocabulary import Mechanism
from diagnosis.window import Window
from integrations.logs.excerpt import excerpt
from integrations.logs.levels import severity
from integrations.logs.patterns import Shape, generalize
from integrations.logs.records import Record
from integrations.logs.tally import kind
from masking.untrusted import find_injections

MAX_LINE = 500
MAX_ENDING = 200
MAX_KINDS = 300
PACE_LINES = 500
SIGNIFICANT = 6  # a log-likelihood ratio that steady noise seldom reaches
SURGE = 4  # times the earlier rate
RECENT = timedelta(minutes=10)
LATE = timedelta(minutes=15)
TRIGGER = timedelta(minutes=2)
LULL = timedelta(minutes=15)
SHORTEST_SILENCE = timedelta(seconds=45)
SHORT_PAUSE = timedelta(seconds=10)
START_UP_S = 3

LEVEL_WEIGHTS = {"critical": 1.15, "error": 1.0, None: 0.9, "warning": 0.6, "info": 0.4, "debug": 0.2}
_ORIGIN = datetime(2000, 1, 1, tzinfo=UTC)  # for lines with no time, which are taken to be a second apart
_TRACEBACK_HEADING = re.compile(
    r"Traceback \(most recent|During handling of the above|The above exception was"
)

_Group = tuple[str | None, Shape, tuple[tuple[str, float], ...], frozenset[str]]


class Trend(StrEnum):
    NEW = "new"
    SURGING = "surging"
    UNDATED = "undated"  # the log does not reach back far enough to tell
    CHRONIC = "chronic"


@dataclass
class Symptom:
    line: str
    quoted: str  # the same as evidence, with the end of its stack trace
    level: str | None
    count: int
    trend: Trend
    onset: datetime | None
    last: datetime  # comparable only within its own log
    weight: float  # from 0 to about 1: how much it has to do with this incident
    blames: dict[str, float]
    accuses: frozenset[str]  # callers
    mechanism: Mechanism | None
    outward: bool  # it is about a call to something else
    inward: bool  # it reads like the service's own failing


@dataclass
class Reading:
    symptoms: list[Symptom] = field(default_factory=list)
    last: datetime | None = None  # None when its times say nothing about the incident
    silent_for: timedelta | None = None
    pause: timedelta | None = None  # the longest that is usual in it; None for a log that keeps no pace
    instructions: int = 0  # lines that were set aside

    @property
    def sparse(self) -> bool:
        """Whether its last line tells little of when its service stopped."""
        return self.pause is None or self.pause > SHORTEST_SILENCE / 2


def times_of(sample: Sample) -> list[datetime]:
    """Empty for a log in which most lines have none."""
    times = [record.time for record in sample.records if record.time]
    return sorted(times) if 2 * len(times) >= len(sample.records) else []


def overlaps(times: list[datetime], window: Window) -> bool:
    return bool(times) and times[-1] >= window.since and times[0] <= window.until


def interpret(sample: Sample, speaker: Speaker, window: Window) -> Reading:
    times, reading = times_of(sample), Reading()
    dated, trust = overlaps(times, window), 1.0
    if times and times[0] <= window.until:
        reading.last = times[-1]
    if not dated:
        end = times[-1] if times else _ORIGIN + timedelta(seconds=len(sample.records))
        window, trust = Window(end, end), 0.5 if times else 0.9
    first = min([times[0], *(start for start, _ in sample.spans)]) if times else _ORIGIN
    history = _History(sample.spans or [(first, window.until)], window, times[-1] if times else window.until)
    judged = [
        (records, moments, blames, *verdict)
        for records, moments, blames in _groups(sample, speaker, timed=bool(times))
        if (verdict := history.judge(moments))
    ]
    bursts = [(moments[start:], weight) for _, moments, _, _, start, weight in judged]
    lasting = [burst[0] for burst, weight in bursts if weight * history.lasts(burst) == 1]
    for records, moments, blames, trend, start, weight in judged:
        # What was logged just as lasting trouble set in is its likely trigger, though it did not last itself.
        if not any(abs(moments[-1] - onset) <= TRIGGER for onset in lasting):
            weight *= history.lasts(moments[start:])
        example = records[start]
        head = example.text[:READ_CHARS]
        if find_injections(head) or vocabulary.gives_orders(head):
            reading.instructions += len(records)
            continue
        words, count = _words(example), len(records) - start
        mechanism, outward = vocabulary.mechanism(words), vocabulary.about_the_far_end(words)
        if times and moments[-1] < times[-1]:  # a stray error is nothing much, unless the log ends with it
            each = 0.06 if example.level == "warning" else 0.14
            weight *= min(1, (0.65 if mechanism or example.level == "critical" else 0.3) + each * count)
        passed_on = outward or vocabulary.only_an_outcome(words, calls_others=bool(speaker.calls))
        inward = not blames and bool(mechanism or not passed_on)
        if mechanism and mechanism.clients:
            inward, blames = True, {name: firmness / 2 for name, firmness in blames.items()}
        reading.symptoms.append(
            Symptom(
                line=excerpt(example.text, limit=MAX_LINE),
                quoted=excerpt(example.text, limit=MAX_LINE, ending=MAX_ENDING),
                level=example.level,
                count=count,
                trend=trend,
                onset=moments[start] if dated and trend != Trend.CHRONIC else None,
                last=moments[-1],
                weight=weight * trust * LEVEL_WEIGHTS[example.level],
                blames=blames,
                accuses=frozenset() if blames else speaker.accuses(words),
                mechanism=mechanism,
                outward=outward,
                inward=inward,
            )
        )
    return reading


def _words(record: Record) -> str:
    """A stack's frames are left out: they name code, and not what it was doing."""
    lines = [
        line for line in record.text.split("\n") if line[:1].strip() and not _TRACEBACK_HEADING.match(line)
    ]
    # In a chain of exceptions, the last is often the only one to say whose client was at work.
    return " ".join([" ".join(lines[:3])[:READ_CHARS], *lines[3:][-1:]])[:READ_CHARS]


def _is_trouble(record: Record, least: str | None) -> bool:
    if severity(record.level) >= severity("warning"):
        return True
    return not least and not record.level and vocabulary.sounds_troubled(record.message[:300])


def _groups(
    sample: Sample, speaker: Speaker, *, timed: bool
) -> list[tuple[list[Record], list[datetime], dict[str, float]]]:
    """Lines that one statement wrote about one culprit, oldest first."""
    found = []
    moment = next((record.time for record in sample.records if record.time), _ORIGIN)
    for place, record in enumerate(sample.records):
        moment = (record.time or moment) if timed else _ORIGIN + timedelta(seconds=place)
        if _is_trouble(record, sample.level):
            found.append((moment, record, kind(record)))
    general = generalize({shape for _, _, (_, shape) in found})
    groups: dict[_Group, list[tuple[datetime, Record]]] = defaultdict(list)
    for moment, record, (level, shape) in sorted(found, key=lambda each: each[0]):
        words = _words(record)
        blames = tuple(sorted(speaker.blames(words).items()))
        groups[level, general[shape], blames, speaker.accuses(words)].append((moment, record))
    kept = sorted(groups, key=lambda key: (severity(key[0]), len(groups[key])), reverse=True)[:MAX_KINDS]
    return [
        ([record for _, record in groups[key]], [at for at, _ in groups[key]], dict(key[2])) for key in kept
    ]


def usual_pause(times: list[datetime]) -> timedelta | None:
    """A log that holds only what was written at start-up has none, and its silence says nothing."""
    gaps = sorted(later - earlier for earlier, later in pairwise(times[-PACE_LINES:]))
    if len(gaps) < 4 or (times[-1] - times[0]).total_seconds() < START_UP_S:
        return None
    return gaps[len(gaps) * 49 // 50]


def silence(
    times: list[datetime], pause: timedelta | None, horizon: datetime | None, shortest: timedelta
) -> timedelta | None:
    """Judged by the log's own pace, so that a service with little to say is not taken for dead.

    `horizon` is the last moment at which logs are known to have been collected.
    """
    if not horizon or pause is None:
        return None
    quiet = horizon - times[-1]
    return quiet if quiet > max(shortest, 3 * pause) else None


@dataclass
class _History:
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
        lull = max(LULL, timedelta(seconds=20 * median(gap.total_seconds() for gap in gaps))).total_seconds()
        for place in range(bisect_right(moments, self.window.noticed + RECENT) - 1, start, -1):
            if self._watched(moments[place]) - self._watched(moments[place - 1]) > lull:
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
        return end if settled - moments[end - 1] > max(SHORT_PAUSE, 5 * pace) else start

    def _preceded(self, moments: list[datetime]) -> bool:
        """Whether the log ran for a good while without it, though too few lines prove a change of rate."""
        quiet, lasted = self._watched(moments[0]), self._watched(moments[-1]) - self._watched(moments[0])
        if moments[0] >= self.window.noticed - RECENT:
            return quiet > max(START_UP_S, 3 * lasted / len(moments))
        return moments[0] >= self.window.since and quiet > max(START_UP_S, 2 * lasted)

    def lasts(self, burst: list[datetime]) -> float:
        """Trouble that stopped before the incident, in a log that went on, was most likely something else."""
        over = min(self.window.noticed, self.last_line) - burst[-1]
        pace = (burst[-1] - burst[0]) / len(burst)
        if over > max(RECENT, 5 * pace):
            return 0.2
        return 0.5 if len(burst) > 4 and over > max(SHORT_PAUSE, 10 * pace) else 1
