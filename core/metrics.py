"""Counters and histograms that add up over processes with no disk in common.

Each process counts in memory and adds its counts to the database every few seconds, so counting costs a request
nothing, and any web process can answer a scrape for all of them.
"""

import json
import operator
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

from django.db import connection, transaction
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric

from core.models import Tally
from core.write_buffer import WriteBuffer

Series = tuple[str, ...]


def _store(amounts: dict[Series, float]) -> None:
    # Sorted, so that two processes take their row locks in the same order.
    rows = sorted((json.dumps(series), amount) for series, amount in amounts.items())
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.executemany(
            "INSERT INTO core_tally (series, value) VALUES (%s, %s) "
            "ON CONFLICT (series) DO UPDATE SET value = core_tally.value + excluded.value",
            rows,
        )


buffer: WriteBuffer[Series, float] = WriteBuffer(operator.add, _store)


@dataclass(frozen=True)
class Counter:
    """A label's values must come from a small set that no caller or model can add to."""

    name: str
    help: str
    labels: tuple[str, ...] = ()

    def add(self, *labels: str, amount: float = 1) -> None:
        transaction.on_commit(partial(buffer.add, {(self.name, *labels): amount}))

    def family(self, values: dict[Series, float]) -> Metric:
        family = CounterMetricFamily(self.name, self.help, labels=self.labels)
        for labels, value in values.items():
            family.add_metric(labels, value)
        return family


@dataclass(frozen=True)
class Histogram:
    name: str
    help: str
    labels: tuple[str, ...]
    bounds: tuple[float, ...]

    def observe(self, *labels: str, seconds: float) -> None:
        bucket = next((str(float(bound)) for bound in self.bounds if seconds <= bound), "+Inf")
        series = (self.name, *labels)
        transaction.on_commit(partial(buffer.add, {(*series, bucket): 1, (*series, "sum"): seconds}))

    def family(self, values: dict[Series, float]) -> Metric:
        family = HistogramMetricFamily(self.name, self.help, labels=self.labels)
        buckets = [*(str(float(bound)) for bound in self.bounds), "+Inf"]
        for labels in sorted({series[:-1] for series in values}):
            counts = accumulate(values.get((*labels, bucket), 0) for bucket in buckets)
            family.add_metric(labels, list(zip(buckets, counts, strict=True)), values[*labels, "sum"])
        return family


TURNS = Counter("seconder_turns", "Turns that ended.", ("ending",))
TOKENS = Counter("seconder_model_tokens", "Tokens, as the language model counted them.", ("direction",))
REFUSALS = Counter("seconder_tool_refusals", "Tool calls that the governor refused.", ("code",))
BREAKER_OPENINGS = Counter("seconder_breaker_openings", "Times that a circuit breaker opened.", ("tool",))
PROPOSALS = Counter("seconder_proposals", "Proposals that ended.", ("status",))
TOOL_SECONDS = Histogram(
    "seconder_tool_seconds",
    "From a tool call's admission to its result.",
    ("tool", "status"),
    (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60),
)
APPROVAL_SECONDS = Histogram(
    "seconder_time_to_approval_seconds",
    "From a proposal to its last signature.",
    ("action",),
    (15, 30, 60, 120, 300, 600, 1200, 1800, 3600),
)
_ALL = (TURNS, TOKENS, REFUSALS, BREAKER_OPENINGS, PROPOSALS, TOOL_SECONDS, APPROVAL_SECONDS)


def families() -> Iterator[Metric]:
    stored: defaultdict[str, dict[Series, float]] = defaultdict(dict)
    for series, value in Tally.objects.order_by("series").values_list("series", "value"):
        name, *labels = json.loads(series)
        stored[name][tuple(labels)] = value
    return (metric.family(stored[metric.name]) for metric in _ALL)
