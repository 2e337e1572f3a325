"""A run's samples, as lanes: what was before it on the left, and what came after on the right."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby, pairwise

from approvals.effects.judging import Sample
from approvals.models import Proposal, Watch

WIDTH, BEFORE = 1000, 250


@dataclass(frozen=True)
class Lane:
    name: str
    bars: list[tuple[str, int, int]]  # each with its colour as a status, its start and its width
    before: str
    after: str


@dataclass(frozen=True)
class Chart:
    lanes: list[Lane]
    span: timedelta
    anomalies: dict[str, list[str]]
    width: int = WIDTH
    run_x: int = BEFORE


def _by_count(count: int | None, colour: str) -> tuple[str, str]:
    return ("unknown", "not known") if count is None else (colour if count else "operational", str(count))


def of(proposal: Proposal) -> Chart | None:
    watch = Watch.objects.filter(proposal=proposal).first()
    if not (watch and watch.after):
        return None
    before = Sample(**watch.before | {"anomalies": watch.anomalies})
    after = [Sample(**one) for one in watch.after]

    def lane(name: str, read: Callable[[Sample], tuple[str, str]]) -> Lane:
        states = [read(sample)[0] for sample in after]
        starts = [next(run)[0] for _, run in groupby(enumerate(states), lambda pair: pair[1])]
        edges = [BEFORE + (WIDTH - BEFORE) * place // len(states) for place in (*starts, len(states))]
        bars = [(states[at], x, end - x) for at, (x, end) in zip(starts, pairwise(edges), strict=True)]
        return Lane(name, [(read(before)[0], 0, BEFORE), *bars], read(before)[1], read(after[-1])[1])

    def health(name: str) -> Lane:
        return lane(
            name, lambda one: ((status := (one.health | one.dependents).get(name, "unknown")), status)
        )

    moved = [
        name
        for name, was in before.dependents.items()
        if any(one.dependents.get(name) != was for one in after)
    ]
    lanes = [health(name) for name in (*before.health, *moved)]
    if any(one.alerts for one in (before, *after)):
        lanes.append(lane("Alerts firing", lambda one: _by_count(one.alerts, "failing")))
    if before.anomalies is not None:
        lanes.append(
            lane(
                "Anomalies",
                lambda one: _by_count(None if one.anomalies is None else len(one.anomalies), "degraded"),
            )
        )
    anomalies = {"Anomalous before": before.anomalies, "Anomalous after": after[-1].anomalies}
    listed = {when: texts for when, texts in anomalies.items() if texts}
    return Chart(lanes, timedelta(seconds=after[-1].after_s), listed) if lanes else None
