"""Reads the services' named queries: finely near the incident, and coarsely over the day before."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from core.text import shorten
from diagnosis.snapshot import Series
from diagnosis.window import BASELINE, LEAD, Window
from integrations.prometheus_batches import Labels, query_ranges

BATCH = 50
MAX_SERIES = 30  # of one query
MAX_POINTS = 140  # of one stretch
# How long before the incident each stretch begins, and its least step in seconds.
STRETCHES = ((timedelta(minutes=10), 15), (LEAD, 60), (BASELINE, 600))


@dataclass
class Query:
    service: str
    name: str
    text: str
    kind: str | None = None


@dataclass
class Reading:
    points: dict[Labels, list[tuple[float, float]]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    refused: bool = False

    def series(self, query: Query) -> list[Series]:
        found = {labels: points for labels, points in self.points.items() if points}
        if len(found) > MAX_SERIES:
            self.problems.append(f"Only {MAX_SERIES} of its {len(found)} series were used. Use sum by (…).")
        elif not found and not self.refused:
            self.problems.append("No series matches, which is not the same as zero.")
        shared = set.intersection(*map(set, found)) if found else set()
        return [
            Series(
                name=query.name,
                kind=query.kind,
                labels=shorten(", ".join(f"{k}={v}" for k, v in labels if (k, v) not in shared), 200),
                times=[time for time, _ in points],
                values=[value for _, value in points],
            )
            for labels, points in list(found.items())[:MAX_SERIES]
        ]


def read(queries: Sequence[Query], window: Window) -> list[Reading]:
    readings = [Reading() for _ in queries]
    # Asked about the future, Prometheus repeats the last sample for five minutes.
    end = int(min(window.until, datetime.now(UTC)).timestamp())
    for before, least_step in STRETCHES:
        length = end - int((window.noticed - before).timestamp())
        asked = [(query, each) for query, each in zip(queries, readings, strict=True) if not each.refused]
        if length < 0 or not asked:
            continue
        step = max(least_step, math.ceil(length / MAX_POINTS))
        start = end - length // step * step  # counted back, so that the last point is the latest there is
        answers = query_ranges([query.text for query, _ in asked], start=start, end=end, step=step)
        for (_, reading), answer in zip(asked, answers, strict=True):
            reading.refused = answer.refused
            reading.problems += [each for each in answer.problems if each not in reading.problems]
            for labels, points in answer.series.items():
                reading.points[labels] = points + reading.points.get(labels, [])
        end = start - step
    return readings
