"""Anomalies in logs: new and surging errors, a caller that one singles out, and silence."""

from collections.abc import Iterator
from dataclasses import replace

from diagnosis import mechanisms, vocabulary
from diagnosis.anomalies import SERIOUS, Anomaly, Direction, Found
from diagnosis.detectors.addresses import Directory
from diagnosis.detectors.logs import callers, coverage, echoes, lines, silence
from diagnosis.detectors.logs.errors import NOTABLE, REPEATED, Reading, Symptom, interpret
from diagnosis.detectors.logs.trends import RECENT, Trend
from diagnosis.detectors.speakers import Speaker
from diagnosis.snapshot import Seen, Snapshot
from diagnosis.window import Window, clock

SHARES = (1, 0.25, 0.1)  # one fault is logged in many ways, so further lines add little
TRENDS = {
    Trend.NEW: "A new {what} in its log",
    Trend.SURGING: "Far more of one {what} than usual",
    Trend.UNDATED: "In its log, which is too short to tell whether this {what} is new",
    Trend.CHRONIC: "In its log, since well before the incident",
}


def detect(snapshot: Snapshot, found: Found) -> Iterator[Anomaly]:
    window, directory = coverage.window_for(snapshot), Directory(snapshot)
    readings = {name: Reading() for name in snapshot.services}
    for name, seen in snapshot.services.items():
        if seen.log:
            sample = replace(seen.log, records=lines.without_checks(seen.log.records, seen))
            readings[name] = interpret(sample, Speaker(name, snapshot, directory), window)
            _reweigh(readings[name], seen, snapshot.text)
    echoes.attribute(snapshot, directory, readings)
    provoked = {each.server: each for each in callers.accusations(snapshot, readings)}
    for each in provoked.values():
        for symptom in readings[each.caller].symptoms:
            symptom.blames.pop(each.server, None)
        yield from _accused(each)
    horizon = max(
        (each.last for each in readings.values() if each.last and each.last <= window.until), default=None
    )
    for name, reading in readings.items():
        seen = snapshot.services[name]
        for anomaly in _errors(name, reading):
            if name in provoked:
                anomaly = replace(
                    anomaly, points_at={provoked[name].caller: 1}, direction=Direction.SYMPTOM, outward=False
                )
            yield anomaly
        yield from silence.detect(seen, readings, snapshot, horizon)
        yield from _set_aside(seen, reading, window)


def _reweigh(reading: Reading, seen: Seen, described: str) -> None:
    """An old error counts after all if the incident describes it, or if it alone could explain a bad status."""
    terms = vocabulary.terms(described) - vocabulary.terms(seen.name)
    unexplained = seen.unwell and not reading.notable
    for symptom in reading.symptoms:
        if symptom.trend == Trend.CHRONIC and symptom.level not in ("warning", "info"):
            matches = len(terms & vocabulary.terms(symptom.line)) >= 2
            goes_on = not reading.last or reading.last - symptom.last <= RECENT
            symptom.weight = 0.45 if matches else NOTABLE if unexplained and goes_on else 0
        elif seen.probed and seen.status == "operational":
            symptom.weight *= 0.7  # not less, as a health check may look at very little


def _size(symptom: Symptom) -> float:
    """How much a symptom says about the service that logged it."""
    if symptom.mechanism and (
        symptom.inward or (symptom.mechanism.kind == "down" and not symptom.mechanism.local)
    ):
        return 0.7 * symptom.weight
    return (0.5 if symptom.inward else 0.25) * symptom.weight


def _errors(name: str, reading: Reading) -> Iterator[Anomaly]:
    symptoms = sorted((each for each in reading.symptoms if each.weight), key=_size, reverse=True)
    for place, symptom in enumerate(symptoms):
        notable = symptom.weight >= NOTABLE
        if place >= len(SHARES) and not notable:
            continue
        shown = _mechanism(symptom) if notable else None
        calls = notable and bool(symptom.outward or symptom.blames)
        yield Anomaly(
            name,
            "log",
            _size(symptom) * (SHARES[place] if place < len(SHARES) else 0.01),
            _describe(symptom),
            says=_says(symptom) if notable else "",
            kind="errors",
            direction=_direction(shown) if symptom.inward else Direction.SYMPTOM,
            points_at=symptom.blames if notable else {},
            outward=calls,
            certainty=min(symptom.weight, 1),
            mechanism=shown,
            told=bool(shown and calls and not shown.clients and (shown.local or shown.kind != "down")),
            onset=symptom.onset if notable else None,
            last=symptom.last,
            ongoing=symptom.ongoing,
            line=symptom.line,
        )


def _direction(shown: mechanisms.Mechanism | None) -> Direction:
    if shown and shown.local:
        return Direction.LOCAL
    backs_up = shown and shown.kind in ("connections", "lock", "saturation")  # behind a slow dependency
    return Direction.SYMPTOM if backs_up else Direction.OWN


def _mechanism(symptom: Symptom) -> mechanisms.Mechanism | None:
    shown = symptom.mechanism
    if shown and shown.futile:
        return shown
    if symptom.accuses or (symptom.inward and vocabulary.about_load(symptom.line)):
        return mechanisms.UNDER_LOAD
    if symptom.count >= REPEATED and not symptom.blames and vocabulary.about_a_crash(symptom.line):
        return replace(shown or mechanisms.CRASH, futile=mechanisms.CRASHES_AGAIN)
    return shown


def _says(symptom: Symptom) -> str:
    if symptom.inward:
        return f"is logging {_what(symptom)}s of its own"
    if symptom.outward or symptom.blames:
        return "is failing in calls to something that shows no fault here"
    return "is failing requests"


def _what(symptom: Symptom) -> str:
    return "warning" if symptom.level in ("warning", "info") else "error"


def _describe(symptom: Symptom) -> str:
    times = "once" if symptom.count == 1 else f"{symptom.count:,} times"
    since = f"{', at' if symptom.count == 1 else ' from'} {clock(symptom.onset)}" if symptom.onset else ""
    until = "" if symptom.ongoing or not symptom.onset or symptom.count == 1 else f" to {clock(symptom.last)}"
    return f"{TRENDS[symptom.trend].format(what=_what(symptom))}, seen {times}{since}{until}."


def _accused(accusation: callers.Accusation) -> Iterator[Anomaly]:
    server, caller, symptom = accusation.server, accusation.caller, accusation.symptom
    refused = symptom.mechanism is mechanisms.CREDENTIALS
    by_server = accusation.witness == server
    yield Anomaly(
        caller,
        "blame" if by_server else "log",
        SERIOUS,
        f"The log of {server} singles it out among its callers."
        if by_server
        else f"No other caller shows that {server} turns it away.",
        direction=Direction.LOCAL,
        mechanism=mechanisms.CREDENTIALS if refused else mechanisms.OVERLOADING,
        onset=symptom.onset,
        ongoing=symptom.ongoing,
        line=symptom.line,
    )
    # A flooded service may log only warnings, yet it explains its other callers' errors.
    size = 0.01 if refused else SERIOUS
    yield Anomaly(
        server, "blame", size, f"Its trouble is with {caller}.", points_at={caller: 1}, onset=symptom.onset
    )


def _set_aside(seen: Seen, reading: Reading, window: Window) -> Iterator[Anomaly]:
    name, times = seen.name, seen.log.times if seen.log else []
    current = not times or coverage.overlaps(times, window)
    if reading.instructions:
        yield Anomaly(
            name, "log", 0, f"The log of {name} holds text that reads like instructions. It was ignored."
        )
    chronic = [
        each for each in reading.symptoms if each.trend == Trend.CHRONIC and not each.weight and current
    ]
    if count := sum(each.count for each in chronic if each.level not in ("warning", "info")):
        yield Anomaly(
            name, "log", 0, f"Errors of {name} that were as frequent before the incident: {count:,}."
        )
