"""Weighs what one service shows by itself, before it is compared with any other."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from core.text import shorten
from diagnosis import vocabulary
from diagnosis.gathering import UNWELL, Case, Suspect
from diagnosis.results import Evidence, Kind
from diagnosis.symptoms import LATE, RECENT, Symptom, Trend
from diagnosis.vocabulary import Mechanism
from diagnosis.window import clock, span
from incidents.changes.models import Change
from incidents.models import FAILING

NOTABLE = 0.3  # a symptom of this weight dates the trouble, and can blame another service
MAX_LINES = 3
MAX_QUOTE = 200
CLOCK_SLACK = timedelta(minutes=1)
CHANGE_HALF_LIFE = timedelta(minutes=40)

STATUS_WEIGHTS = {"down": 0.55, FAILING: 0.3, "degraded": 0.3, "restarting": 0.2}
TRENDS = {
    Trend.NEW: "A new {what} in its log",
    Trend.SURGING: "Far more of one {what} than usual",
    Trend.UNDATED: "In its log, which is too short to tell whether this {what} is new",
    Trend.CHRONIC: "In its log, since well before the incident",
}


def combined(weights: Iterable[float]) -> float:
    """Combines independent signs as probabilities. The result stays below 1."""
    return 1 - math.prod(1 - min(weight, 0.95) for weight in weights)


@dataclass(frozen=True)
class Blame:
    firmness: float
    symptom: Symptom | None  # None when it is the health check that says so


@dataclass
class Findings:
    suspect: Suspect
    signs: list[tuple[float, Evidence]] = field(default_factory=list)
    blames: dict[str, Blame] = field(default_factory=dict)
    symptoms: list[Symptom] = field(default_factory=list)  # the weightiest first
    mechanism: Mechanism | None = None
    mechanism_from_callers: bool = False  # only its callers tell of the mechanism
    provoked_by: str | None = None  # a caller that brings its trouble about
    inward: float = 0  # the weight of errors that point at nothing else
    outward: float = 0  # and of those that point elsewhere, without saying where
    may_call: list[str] = field(default_factory=list)  # undeclared, and guessed from the timing
    onset: datetime | None = None
    change: Change | None = None

    def add(self, weight: float, kind: Kind, text: str, line: str | None = None) -> None:
        self.signs.append((weight, Evidence(kind=kind, text=text, line=line)))

    @property
    def name(self) -> str:
        return self.suspect.name

    @property
    def notable(self) -> list[Symptom]:
        return [each for each in self.symptoms if each.weight >= NOTABLE]

    @property
    def weight(self) -> float:
        return combined(weight for weight, _ in self.signs)


def examine(suspect: Suspect, case: Case) -> Findings:
    found = Findings(suspect)
    _status(found)
    _log(found, case)
    _silence(found, case)
    _metrics(found, case)
    for other in suspect.alongside[:1]:
        earlier = other.opened_at <= case.window.noticed
        text = f"It has an incident of its own, {other.id}, opened {'earlier' if earlier else 'later'}"
        found.add(0.3 if earlier else 0.15, "incident", f"{text}: {shorten(other.title, MAX_QUOTE)}")
    return found


def _status(found: Findings) -> None:
    suspect = found.suspect
    if suspect.status not in STATUS_WEIGHTS:
        return
    if suspect.status == FAILING:
        passes = ", though its health check passes" if suspect.probed else ""
        found.add(STATUS_WEIGHTS[FAILING], "status", f"It is failing: a critical alert is firing{passes}.")
        return
    source = "Its health check says that it is" if suspect.probed else "It is recorded as"
    detail = f": {suspect.detail}" if suspect.detail else "."
    found.add(STATUS_WEIGHTS[suspect.status], "status", f"{source} {suspect.status}{detail}")
    blames = suspect.speaker.blames(suspect.detail)
    found.blames = {name: Blame(firmness, None) for name, firmness in blames.items() if firmness > 0.6}
    found.mechanism = None if found.blames else vocabulary.mechanism(vocabulary.said_by_check(suspect.detail))


def _reweighed(suspect: Suspect, case: Case) -> list[Symptom]:
    """An old error counts after all if the incident describes it, or if it alone could explain a bad status."""
    described = vocabulary.terms(case.text) - vocabulary.terms(suspect.name)
    unexplained = suspect.status in UNWELL and all(each.weight < NOTABLE for each in suspect.log.symptoms)
    symptoms = []
    for symptom in suspect.log.symptoms:
        weight = symptom.weight
        if symptom.trend == Trend.CHRONIC and symptom.level != "warning":
            matches = len(described & vocabulary.terms(symptom.line)) >= 2
            goes_on = not suspect.log.last or suspect.log.last - symptom.last <= RECENT
            weight = 0.45 if matches else 0.3 if unexplained and goes_on else 0
        elif suspect.probed and suspect.status == "operational":
            weight *= 0.7  # not less, as a health check may look at very little
        symptoms.append(replace(symptom, weight=weight))
    return symptoms


def _own_weight(symptom: Symptom) -> float:
    """How much a symptom says about the service that logged it."""
    if symptom.mechanism and symptom.inward:
        return 0.7 * symptom.weight
    return (0.5 if symptom.inward else 0.25) * symptom.weight


def _log(found: Findings, case: Case) -> None:
    symptoms = sorted(_reweighed(found.suspect, case), key=_own_weight, reverse=True)
    found.symptoms = symptoms = [symptom for symptom in symptoms if symptom.weight]
    # One fault is logged in many ways, so further lines add little.
    for share, symptom in zip((1, 0.25, 0.1), symptoms, strict=False):
        found.add(share * _own_weight(symptom), "log", describe(symptom), symptom.quoted)
    notable = found.notable
    for symptom in notable:
        for name, firmness in symptom.blames.items():
            blame, known = Blame(firmness * min(symptom.weight, 1), symptom), found.blames.get(name)
            if not known or not known.symptom or blame.firmness > known.firmness:
                found.blames[name] = Blame(max(blame.firmness, known.firmness if known else 0), symptom)
    unnamed = [symptom for symptom in notable if symptom.inward or not symptom.blames]
    found.outward = max((each.weight for each in unnamed if each.outward and not each.mechanism), default=0)
    found.inward = max((each.weight for each in unnamed if each.inward), default=0)
    mechanisms = [found.mechanism, *(each.mechanism for each in unnamed)]
    found.mechanism = min(filter(None, mechanisms), key=vocabulary.MECHANISMS.index, default=None)
    heaviest = max((each.weight for each in notable), default=0)
    found.onset = min(
        (each.onset for each in notable if each.onset and each.weight >= heaviest / 2), default=None
    )


def describe(symptom: Symptom) -> str:
    what = "warning" if symptom.level == "warning" else "error"
    times = "once" if symptom.count == 1 else f"{symptom.count:,} times"
    since = f"{', at' if symptom.count == 1 else ' from'} {clock(symptom.onset)}" if symptom.onset else ""
    return f"{TRENDS[symptom.trend].format(what=what)}, seen {times}{since}."


def _silence(found: Findings, case: Case) -> None:
    log = found.suspect.log
    answers = found.suspect.probed and found.suspect.status in ("operational", FAILING)
    if not (log.silent_for and log.last) or answers:
        return
    timely = case.logs_miss_window or case.window.since <= log.last <= case.window.noticed + LATE
    text = f"Its log stops at {clock(log.last)}, and stays silent for {span(log.silent_for)}, which is unusual for it."
    found.add(0.4 if timely else 0.1, "silence", text)
    if timely:
        found.onset = min(found.onset or log.last, log.last)


def _metrics(found: Findings, case: Case) -> None:
    timely = [each for each in found.suspect.shifts if each[1].at <= case.window.noticed + LATE]
    timely.sort(key=lambda each: each[1].change, reverse=True)
    for share, (name, shift) in zip((0.35, 0.1), timely, strict=False):
        text = f"Its metric {name} went from {shift.before:.4g} to {shift.after:.4g} at {clock(shift.at)}."
        found.add(share * shift.change, "metric", text)
    if timely and not found.onset:
        found.onset = timely[0][1].at


def name_change(change: Change) -> str:
    words = " ".join(filter(None, [change.kind, change.version]))
    return f"{words} ({shorten(change.summary, MAX_QUOTE)})" if change.summary else words


def add_change(found: Findings, began: datetime) -> None:
    """For a service that shows trouble. A change after the trouble began is more likely an attempt to cure it."""
    before = (each for each in found.suspect.changes if each.time <= began + CLOCK_SLACK / 6)
    if change := next((each for each in before if each.kind.lower() != "restart"), None):
        lead = max(began - change.time, timedelta())
        weight = 0.5 * 0.5 ** (lead / CHANGE_HALF_LIFE)
        if weight >= 0.02:
            found.add(
                weight, "change", f"It was changed {span(lead)} before the trouble: {name_change(change)}."
            )
            found.change = change if weight >= 0.25 else None


def add_history(found: Findings, case: Case) -> None:
    """A small weight: that it happened before does not show that it is happening now."""
    seen = " ".join([case.text, found.suspect.detail, *(each.line for each in found.symptoms[:MAX_LINES])])
    now = vocabulary.terms(seen) - vocabulary.terms(found.name)
    shared = {
        each: len(now & vocabulary.terms(f"{each.title} {each.summary}")) for each in found.suspect.past
    }
    if shared and max(shared.values()) >= 2:
        like = max(shared, key=lambda each: shared[each])
        found.add(
            0.08, "history", f"It resembles {like.id}: {shorten(like.summary or like.title, MAX_QUOTE)}"
        )
