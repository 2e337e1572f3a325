"""Ranks on the graph. A cause shows trouble that nothing it calls explains, and can reach the incident."""

import heapq
from dataclasses import dataclass
from datetime import datetime

from diagnosis import anomalies
from diagnosis.anomalies import (
    CLOCK_SLACK,
    SERIOUS,
    TROUBLED,
    Anomaly,
    Direction,
    Found,
    combined,
    pointed_at,
)
from diagnosis.snapshot import Snapshot

# How much of an anomaly a fault in something that the service calls can explain.
EXPLAINABLE = {Direction.LOCAL: 0.1, Direction.OWN: 0.35, Direction.SYMPTOM: 0.85}
VICTIM = 0.4  # a service with this share of its trouble explained is a victim
BELOW = 0.75  # and has at most this share of its culprit's score


@dataclass
class Verdict:
    name: str
    anomalies: list[Anomaly]
    trouble: float
    onset: datetime | None
    points_at: dict[str, float]
    reach: float = 0  # how likely its trouble is to be what the incident is about
    reached_from: str = ""
    score: float = 0
    victim_of: str | None = None


def rank(snapshot: Snapshot, found: Found) -> list[Verdict]:
    verdicts = {
        name: Verdict(name, its, anomalies.trouble(its), anomalies.onset(its), pointed_at(its))
        for name, its in found.items()
    }
    _spread_reach(snapshot, verdicts)
    troubled = [each for each in verdicts.values() if each.trouble]
    for each in troubled:
        suspects = _suspects(each, snapshot, verdicts)
        explained = [(one, *_explanation(one, each, suspects)) for one in each.anomalies if one.size]
        # A fault of its own is the simplest explanation of its symptoms.
        own = combined(
            one.size * (1 - share) for one, share, _ in explained if one.direction != Direction.SYMPTOM
        )
        left = combined(one.size * (1 - share * (1 - own)) for one, share, _ in explained)
        each.score = each.reach * left
        if left <= (1 - VICTIM) * each.trouble:
            each.victim_of = max(explained, key=lambda item: item[0].size * item[1])[2]
    victims = [(each, verdicts[each.victim_of]) for each in troubled if each.victim_of]
    for _ in victims:  # enough rounds for the longest chain
        for each, culprit in victims:
            if culprit.victim_of != each.name:
                each.score = min(each.score, BELOW * culprit.score)
    return sorted(verdicts.values(), key=lambda each: each.score, reverse=True)


def _suspects(each: Verdict, snapshot: Snapshot, verdicts: dict[str, Verdict]) -> list[Verdict]:
    """The troubled services that it points at, or that it calls and that did not fail after it."""
    named = each.points_at
    return [
        other
        for other in map(verdicts.__getitem__, dict.fromkeys([*named, *snapshot.below(each.name)]))
        if other.name in named
        or (
            other.trouble >= TROUBLED
            and each.name not in other.points_at
            and not (each.onset and other.onset and other.onset > each.onset + CLOCK_SLACK)
        )
    ]


def _explanation(anomaly: Anomaly, whose: Verdict, suspects: list[Verdict]) -> tuple[float, str | None]:
    """How much of it the likeliest suspect explains. Slight trouble does not explain grave trouble."""
    enough = min(max(anomaly.size, TROUBLED), SERIOUS)
    shares = []
    for each in suspects:
        gravity = min(1, each.trouble / enough)
        if anomaly.points_at:
            link = anomaly.points_at.get(each.name, 0)
        else:  # with nothing to link the two, the suspect's trouble must be grave to be believed
            link = anomaly.at_most.get(each.name, max(gravity, whose.points_at.get(each.name, 0)))
        shares.append((gravity * link * EXPLAINABLE[_direction(anomaly, each)], each.name))
    return max(shares, key=lambda each: each[0], default=(0, None))


def _direction(anomaly: Anomaly, suspect: Verdict) -> Direction:
    """A fault that a datastore or a cluster states outright fails the callers in ways that read like their own."""
    stated = any(
        each.source in ("datastore", "kubernetes") and each.size >= SERIOUS for each in suspect.anomalies
    )
    seems_own = anomaly.direction == Direction.OWN and anomaly.source in (
        "log",
        "metric",
        "status",
        "kubernetes",
    )
    return Direction.SYMPTOM if stated and seems_own else anomaly.direction


def _spread_reach(snapshot: Snapshot, verdicts: dict[str, Verdict]) -> None:
    """Reach is the strength of the best chain of calls from the incident's service."""
    origin, named = snapshot.origin, snapshot.named
    if origin in verdicts:
        # Where no dependency is declared, being outside the graph says little.
        least = 0.3 if snapshot.calls[origin] or snapshot.callers[origin] else 0.5
        start = dict.fromkeys(verdicts, least) | dict.fromkeys(named, 0.8) | {origin: 1.0}
    else:
        start = {name: 1.0 if name in named or not named else 0.6 for name in verdicts}
    waiting = sorted((-reach, name, "") for name, reach in start.items())
    while waiting:
        reach, name, through = heapq.heappop(waiting)
        if not (caller := verdicts[name]).reach:
            caller.reach, caller.reached_from = -reach, through
            for other, strength in _links(caller, snapshot).items():
                heapq.heappush(waiting, (reach * strength, other, name))


def _links(caller: Verdict, snapshot: Snapshot) -> dict[str, float]:
    seen, named = snapshot.services[caller.name], caller.points_at
    logged = [each for each in caller.anomalies if each.source == "log" and each.size >= 0.1]
    if caller.name != snapshot.origin and caller.trouble < TROUBLED and seen.log and seen.log.times:
        unnamed = 0.6  # trouble seldom passes through a service without a trace
    elif any(each.outward and not each.points_at for each in logged):
        unnamed = 0.95
    else:
        unnamed = (
            0.7 if any(each.points_at or each.direction != Direction.SYMPTOM for each in logged) else 0.95
        )
    links = dict.fromkeys(seen.depends_on, unnamed)
    return links | {name: max(links.get(name, 0), min(1, 0.5 + 0.7 * firm)) for name, firm in named.items()}
