"""What a benchmark reports, and how it times things on a machine whose speed drifts."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median


@dataclass(frozen=True)
class Figure:
    work: str
    value: float
    unit: str
    baseline: float | None = None  # in the same unit, and from the same run
    against: str = ""  # what the baseline is
    target: float | None = None  # the most that the ratio may be; without a baseline, the value

    @property
    def score(self) -> float:
        return self.value if self.baseline is None else self.value / self.baseline

    @property
    def missed(self) -> bool:
        return self.target is not None and not self.score <= self.target

    def __str__(self) -> str:
        text = f"{self.work}: {_rounded(self.value)} {self.unit}"
        if self.baseline is not None:
            text += f", {self.score:.2f}× {self.against} ({_rounded(self.baseline)} {self.unit})"
        if self.target is None:
            return f"      {text}"
        suffix = f" {self.unit}" if self.baseline is None else "×"
        return f"{'MISS' if self.missed else 'ok':<6}{text}; target {self.target:g}{suffix}"


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def alternately(*actions: Callable[[], object], rounds: int, warm_up: int = 1) -> list[float]:
    """The median seconds of each action. They take turns, so that a drift in speed falls on all alike."""
    times = [[seconds(action) for action in actions] for _ in range(warm_up + rounds)]
    return [median(column) for column in zip(*times[warm_up:], strict=True)]


def p95(values: Sequence[float]) -> float:
    """By nearest rank, so it is a value that was seen."""
    return sorted(values)[math.ceil(0.95 * len(values)) - 1]
