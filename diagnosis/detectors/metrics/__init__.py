"""Anomalies in metrics: latency, errors and saturation that rose, success that fell, and series that stop."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise

from approvals.operations.base import CauseKind
from diagnosis.anomalies import TROUBLED, Anomaly, Direction, Found, pointed_at, trouble
from diagnosis.detectors.metrics import durations
from diagnosis.detectors.metrics.excursions import AFTER_S
from diagnosis.detectors.metrics.impact import Comparison
from diagnosis.detectors.metrics.moves import Move
from diagnosis.detectors.metrics.signals import Signal, counts_waiting, of_calls
from diagnosis.snapshot import Seen, Snapshot
from diagnosis.window import clock

SIZES = {
    Signal.LATENCY: 0.7,
    Signal.ERRORS: 0.7,
    Signal.SATURATION: 0.6,
    Signal.OTHER: 0.3,
    Signal.TRAFFIC: 0.15,
}
SHARES = (1, 0.25)  # of a service's series of one signal, which mostly say the same
OF_CALLS = 0.3  # a wait for others shows that one of them is slow, and not which
FAINT = 0.03
GAP_S = 120

_RESOURCES: dict[str, CauseKind] = {
    "mem|heap|rss": "memory",
    "disk": "disk",
    "conn|pool": "connections",
    "replica": "replication",
}


def detect(snapshot: Snapshot, found: Found) -> Iterator[Anomaly]:
    compared = Comparison(snapshot)
    # Trouble that is known from another source needs no metric to explain a caller's.
    known = {name for name, its in found.items() if trouble(its) >= TROUBLED}
    latest = max((each.times[-1] for seen in snapshot.services.values() for each in seen.series), default=0)
    stopped = [sign for seen in snapshot.services.values() if (sign := _stopped(seen, snapshot, latest))]
    yield from stopped
    known |= {each.service for each in stopped}
    for name, measured in compared.measured.items():
        behind = compared.queued_behind(name)
        exempt = known | behind | set(pointed_at(found.get(name, [])))
        for each in Signal:
            sized = [(_size(name, move, compared), move) for move in measured.moves if move.signal == each]
            for share, (size, move) in zip(SHARES, sorted(sized, key=lambda one: -one[0]), strict=False):
                if share * size >= FAINT:
                    limits = {
                        other: most
                        for other, most in compared.explainable(name, move).items()
                        if other not in exempt
                    }
                    yield replace(_anomaly(name, move, share * size, bool(behind)), at_most=limits)


def _size(name: str, move: Move, compared: Comparison) -> float:
    size = SIZES[move.signal] * move.strength
    return (
        size * compared.impact(name, move) * (OF_CALLS if of_calls(move.series) else 1)
        if size >= FAINT
        else 0
    )


def _anomaly(name: str, move: Move, size: float, is_held_up: bool) -> Anomaly:
    series, began = move.series, datetime.fromtimestamp(move.excursion.onset, UTC)
    logged = series.name == durations.NAME
    what = f"The {series.name}" if logged else f"Its metric {series.name}"
    labels, unit = f" ({series.labels})" if series.labels else "", " s" if logged else ""
    over = "" if move.excursion.ongoing else ", and has come back"
    kind, says = _meaning(move)
    is_own = move.signal == Signal.SATURATION and not (is_held_up and counts_waiting(series))
    return Anomaly(
        name,
        "metric",
        size,
        f"{what}{labels} went from {move.before:.4g}{unit} to {move.after:.4g}{unit} at {clock(began)}{over}.",
        says=says,
        kind=kind,
        direction=Direction.OWN if is_own else Direction.SYMPTOM,
        onset=began,
        ongoing=move.excursion.ongoing,
        series=series,
    )


def _meaning(move: Move) -> tuple[CauseKind, str]:
    name = move.series.name
    if move.signal == Signal.SATURATION:
        named = (kind for words, kind in _RESOURCES.items() if re.search(words, name.lower()))
        return next(named, "saturation"), f"is under strain: {name} is far above the usual"
    if move.signal == Signal.LATENCY:
        return "latency", "has become slow"
    if move.signal == Signal.ERRORS:
        return "errors", "is failing more requests than usual"
    if move.signal == Signal.TRAFFIC:
        return "saturation", "has far more traffic than usual"
    return "unknown", "has metrics that shifted"


def _stopped(seen: Seen, snapshot: Snapshot, latest: float) -> Anomaly | None:
    """All of its series end while others go on, and they had no such gap before."""
    times = sorted({time for each in seen.series for time in each.times})
    noticed = snapshot.window.noticed.timestamp()
    if len(times) < 10 or abs(times[-1] - noticed) > AFTER_S or latest - times[-1] < GAP_S:
        return None
    gaps = [later - earlier for earlier, later in pairwise(times)]
    # Steps only get finer towards the incident, so one that is longer than the step before it is a hole.
    if any(later > 1.5 * earlier for earlier, later in pairwise(gaps)):
        return None
    at = datetime.fromtimestamp(times[-1], UTC)
    text = f"Its metrics stop at {clock(at)}, while others go on."
    return Anomaly(
        seen.name, "metric", 0.5, text, says="has stopped reporting metrics", kind="down", onset=at
    )
