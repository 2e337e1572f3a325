"""The kinds of trouble in one log, each with how much it has to do with the incident, and whom it blames."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from diagnosis import mechanisms, vocabulary
from diagnosis.detectors.logs import lines
from diagnosis.detectors.logs.coverage import overlaps
from diagnosis.detectors.logs.trends import SHORT_PAUSE, History, Trend, usual_pause
from diagnosis.detectors.speakers import Speaker
from diagnosis.mechanisms import Mechanism
from diagnosis.names import READ_CHARS
from diagnosis.snapshot import Sample
from diagnosis.window import Window
from integrations.logs.excerpt import excerpt
from integrations.logs.levels import severity
from integrations.logs.patterns import generalize
from integrations.logs.records import Record
from integrations.logs.tally import kind
from masking.untrusted import find_injections

MAX_LINE = 500
MAX_ENDING = 200
MAX_KINDS = 300
NOTABLE = 0.3  # a symptom of this weight dates the trouble, and can blame another service
TRIGGER = timedelta(minutes=2)
START_UP = timedelta(minutes=1)
REPEATED = 3

LEVEL_WEIGHTS = {"critical": 1.15, "error": 1.0, None: 0.9, "warning": 0.6, "info": 0.6, "debug": 0.2}
_ORIGIN = datetime(2000, 1, 1, tzinfo=UTC)  # for lines with no time, which are taken to be a second apart
_READY = re.compile(
    r"(?i)\blistening (on|at)\b|\bstarted \w+ in \d|\bready (to accept|for) conn|\bserver started\b"
)
_VARIABLE = re.compile(r"\b(?:[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{16,}|\d{4}-\d\d-\d\d[T ][\d:.,]+)")


@dataclass
class Symptom:
    line: str  # with the end of its stack trace
    message: str
    words: str
    level: str | None
    count: int
    trend: Trend
    onset: datetime | None
    last: datetime  # comparable only within its own log
    ongoing: bool
    weight: float  # from 0 to about 1: how much it has to do with this incident
    blames: dict[str, float] = field(default_factory=dict)
    accuses: frozenset[str] = frozenset()  # callers
    mechanism: Mechanism | None = None
    outward: bool = False  # it is about a call to something else
    inward: bool = False  # it reads like the service's own failing


@dataclass
class Reading:
    symptoms: list[Symptom] = field(default_factory=list)
    last: datetime | None = None  # None when its times say nothing about the incident
    pause: timedelta | None = None  # the longest that is usual between its ordinary lines
    instructions: bool = False  # some lines were set aside for reading like them

    @property
    def notable(self) -> list[Symptom]:
        return [each for each in self.symptoms if each.weight >= NOTABLE]


@dataclass
class _Group:
    """Lines that one statement wrote about one culprit, oldest first."""

    records: list[Record] = field(default_factory=list)
    moments: list[datetime] = field(default_factory=list)


def interpret(sample: Sample, speaker: Speaker, window: Window) -> Reading:
    times, reading = sample.times, Reading()
    dated, trust = overlaps(times, window), 1.0
    if times and times[0] <= window.until:
        reading.last = times[-1]
    if not dated:
        end = times[-1] if times else _ORIGIN + timedelta(seconds=len(sample.records))
        window, trust = Window(end, end), 0.25 if times else 0.9
    groups, ordinary = _sort(sample, speaker)
    ready = [record.time for record in ordinary if record.time and _READY.search(record.message, 0, 200)]
    up = ready[0] + SHORT_PAUSE if ready and times and ready[0] - times[0] <= START_UP else None
    paced = sorted(record.time for record in ordinary if record.time and (not up or record.time > up))
    reading.pause = usual_pause(paced) if times else None
    first = min([times[0], *(start for start, _ in sample.spans)]) if times else _ORIGIN
    spans = sample.spans or [(first, window.until)]
    history = History(spans, window, times[-1] if times else window.until)
    # Errors also stop when requests do. Its callers' logs show whether those went on.
    in_use = History(
        spans, window, max([history.last_line, *(_callers_last_lines(speaker, window) if dated else ())])
    )
    judged = []
    for group in groups:
        head = group.records[-1].text[:READ_CHARS]
        if find_injections(head) or vocabulary.gives_orders(head):
            reading.instructions = True
        elif verdict := history.judge(group.moments):
            trend, start, weight = verdict
            burst, example = group.moments[start:], group.records[start]
            symptom = Symptom(
                line=excerpt(example.text, limit=MAX_LINE, ending=MAX_ENDING),
                message=example.message[:MAX_LINE],
                words=lines.words(example),
                level=example.level,
                count=len(burst),
                trend=trend,
                onset=burst[0] if dated and trend != Trend.CHRONIC else None,
                last=burst[-1],
                ongoing=True,
                weight=weight,
            )
            _read_words(symptom, speaker)
            # A log that ends with a fault of the service's own may have ended because of it.
            clock = history if _fatal(symptom) or (symptom.mechanism and symptom.mechanism.local) else in_use
            symptom.ongoing = clock.goes_on(burst)
            judged.append((symptom, burst, clock.lasts(burst)))
    lasting = [burst[0] for symptom, burst, lasts in judged if symptom.weight * lasts == 1]
    for symptom, burst, lasts in judged:
        # What went wrong inside just as lasting trouble set in is its likely trigger, though it did not last.
        brief = symptom.inward and (_fatal(symptom) or burst[-1] - burst[0] <= TRIGGER / 4)
        if not (brief and any(abs(burst[-1] - onset) <= TRIGGER for onset in lasting)):
            symptom.weight *= lasts
        if times and burst[-1] < times[-1]:  # a stray error is nothing much, unless the log ends with it
            grave = symptom.mechanism or symptom.level == "critical"
            per_second = 0.06 if symptom.level == "warning" else 0.14
            seconds = len({moment.replace(microsecond=0) for moment in burst})
            symptom.weight *= min(1, (0.65 if grave else 0.3) + per_second * seconds)
        if not _fatal(symptom) and _of_start_up(burst, ready, window):
            symptom.weight *= 0.2
        # A failed call is an error, even if the caller got by without it and only warned.
        level = "error" if symptom.level == "warning" and 1 in symptom.blames.values() else symptom.level
        symptom.weight *= trust * LEVEL_WEIGHTS[level]
        reading.symptoms.append(symptom)
    return reading


def _callers_last_lines(speaker: Speaker, window: Window) -> list[datetime]:
    logs = (speaker.snapshot.services[name].log for name in speaker.snapshot.callers[speaker.name])
    return [min(log.times[-1], window.until) for log in logs if log and overlaps(log.times, window)]


def _of_start_up(burst: list[datetime], ready: list[datetime], window: Window) -> bool:
    """It came as the service was starting, and stopped when it was up, or soon after."""
    over = window.noticed - burst[-1] > START_UP
    return any(at - START_UP <= burst[0] and burst[-1] <= (at + START_UP if over else at) for at in ready)


def _fatal(symptom: Symptom) -> bool:
    shown = symptom.mechanism
    return bool(shown and (shown.kind == "down" or (shown.kind == "memory" and not shown.futile)))


def _read_words(symptom: Symptom, speaker: Speaker) -> None:
    words = symptom.words
    symptom.blames = speaker.blames(words)
    symptom.mechanism, symptom.outward = mechanisms.mechanism(words), vocabulary.about_the_far_end(words)
    if misdirected := speaker.misdirected(words):
        symptom.mechanism = mechanisms.WRONG_ADDRESS
        symptom.blames = {} if misdirected == speaker.name else {misdirected: 1}
        symptom.outward = bool(symptom.blames)
    passed_on = symptom.outward or vocabulary.only_an_outcome(words, calls_others=bool(speaker.calls))
    symptom.inward = not symptom.blames and bool(symptom.mechanism or not passed_on)
    symptom.accuses = frozenset() if symptom.blames else speaker.accuses(words)
    if symptom.mechanism and symptom.mechanism.clients:
        symptom.inward, symptom.blames = True, {name: firm / 2 for name, firm in symptom.blames.items()}


def _sort(sample: Sample, speaker: Speaker) -> tuple[list[_Group], list[Record]]:
    """The troubled lines in groups, and the ordinary ones."""
    troubled, ordinary = [], []
    moment = next((record.time for record in sample.records if record.time), _ORIGIN)
    for place, record in enumerate(sample.records):
        moment = (record.time or moment) if sample.times else _ORIGIN + timedelta(seconds=place)
        if lines.is_trouble(record, sample.level):
            troubled.append((moment, record, kind(record)))
        else:
            ordinary.append(record)
    general = generalize({shape for _, _, (_, shape) in troubled})
    groups: dict[tuple[str | None, object, object], _Group] = defaultdict(_Group)
    culprits: dict[str, object] = {}  # most lines repeat, and finding names in one is slow
    for moment, record, (level, shape) in sorted(troubled, key=lambda each: each[0]):
        words = _VARIABLE.sub("", lines.words(record))
        if words not in culprits:
            culprits[words] = (
                frozenset(speaker.blames(words)),
                speaker.accuses(words),
                mechanisms.mechanism(words),
            )
        group = groups[level, general[shape], culprits[words]]
        group.records.append(record)
        group.moments.append(moment)
    kept = sorted(groups, key=lambda key: (severity(key[0]), len(groups[key].records)), reverse=True)
    return [groups[key] for key in kept[:MAX_KINDS]], ordinary
