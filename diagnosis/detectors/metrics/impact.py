"""Compares services' metrics. A clear change in a series matters only if it is large enough for users to notice.

Series are compared only with those of the same name, which can be taken to have the same unit.
"""

import math
import re
from functools import cache

from diagnosis.detectors.metrics.moves import Measured, Move, half, measure
from diagnosis.detectors.metrics.signals import Signal, counts_waiting, signal
from diagnosis.snapshot import Snapshot

NOTICEABLE = 0.3  # of the usual latency at the incident's service
PART = 0.1  # of the loss at the incident's service: a smaller one explains little of it
OFF_TOPIC = 0.5  # for latency in an incident about errors, and the other way round
PEERS = 4

_COMPLAINTS = {
    Signal.LATENCY: re.compile(r"(?i)slow|latenc|\bp9\d|response time|duration"),
    Signal.ERRORS: re.compile(r"(?i)error|fail|5(xx|\d\d)\b|availab|success"),
}


class Comparison:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.measured = {name: measure(seen, snapshot.window) for name, seen in snapshot.services.items()}
        self.origin = self.measured.get(snapshot.origin)
        self.near = [self.measured[name] for name in snapshot.below(snapshot.origin)] if self.origin else []
        self.complaints = {each for each, words in _COMPLAINTS.items() if words.search(snapshot.text)}
        self._largest_loss, self._typical = cache(self._find_largest_loss), cache(self._find_typical)

    def impact(self, name: str, move: Move) -> float:
        """From 0 to 1."""
        metric, its = move.series.name, self.measured[name]
        if move.signal == Signal.SATURATION:  # an idle service's CPU doubles at the least thing
            return half(move.by, self._typical(metric) / 2)
        if move.signal not in _COMPLAINTS:
            return 1
        topical = OFF_TOPIC if self.complaints and move.signal not in self.complaints else 1
        # Time lost and requests failed are what users feel. A count of errors allows for traffic already.
        by_traffic = its.traffic is not None and signal(move.series) != Signal.ERRORS
        largest = self._largest_loss(metric, by_traffic)
        if its is self.origin or not largest:
            return topical
        return topical * math.sqrt(min(1, move.by * ((its.traffic or 0) if by_traffic else 1) / largest))

    def _find_largest_loss(self, metric: str, by_traffic: bool) -> float:
        def loss(its: Measured, by: float) -> float:
            return by * ((its.traffic or 0) if by_traffic else 1)

        losses = [loss(each, each.moved(metric)) for each in self.near]
        if self.origin:
            slow = any(each.name == metric and signal(each) == Signal.LATENCY for each in self.origin.series)
            noticeable = NOTICEABLE * self.origin.usual(metric) if slow else 0
            losses.append(PART * loss(self.origin, max(self.origin.moved(metric), noticeable)))
        return max(losses, default=0)

    def _find_typical(self, metric: str) -> float:
        usual = sorted(each.usual(metric) for each in self.measured.values() if each.has(metric))
        return usual[len(usual) * 3 // 4] if len(usual) >= PEERS else 0

    def queued_behind(self, name: str) -> set[str]:
        """The slow services that it calls, if its work piles up though no more is coming in.

        A queue then says nothing against the service itself, and makes its delay many times theirs.
        """
        clear = self.measured[name].clear_moves
        if not any(counts_waiting(each.series) for each in clear) or any(
            each.signal == Signal.TRAFFIC for each in clear
        ):
            return set()
        return {
            other
            for other in self.snapshot.below(name)
            if any(each.signal == Signal.LATENCY for each in self.measured[other].clear_moves)
        }

    def explainable(self, name: str, move: Move) -> dict[str, float]:
        """How much of the move each service that it calls could account for, where their metrics tell."""
        if move.signal not in _COMPLAINTS:
            return {}
        its, metric = self.measured[name], move.series.name
        slow = [each for each in its.clear_moves if each.signal == Signal.LATENCY]
        shares = {}
        for other in self.snapshot.below(name):
            if (theirs := self.measured[other]).has(metric):
                # Calls that have become slow can time out.
                moves = [move, *slow] if move.signal == Signal.ERRORS else [move]
                shares[other] = max(_share(each, its, theirs) for each in moves)
        return shares


def _share(move: Move, caller: Measured, called: Measured) -> float:
    calls = (called.traffic or 0) / caller.traffic if caller.traffic else 1  # for each request, at most
    return min(1, 1.25 * called.moved(move.series.name) * math.sqrt(min(max(calls, 1), 9)) / move.by)
