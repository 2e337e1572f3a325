"""How long `rank_causes` takes in a large catalog, with a real Prometheus and log files."""

import os
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from statistics import median

from benchmarks import servers, throwaway
from benchmarks.figures import Figure

TARGETS_S = {50: 3, 500: 15}
USUAL = {"latency_p95": 0.05, "errors": 0.1, "requests": 80, "cpu": 0.3}
HISTORY_S, SCRAPE_S = 7200, 60
LINES = 2000  # of each log, over the same two hours
FAULT_S = 300
FAN_OUT = 4
ROUNDS = 3


def _hurt(size: int) -> list[int]:
    """The last service of the tree, and those above it."""
    chain = [size - 1]
    while chain[-1]:
        chain.append((chain[-1] - 1) // FAN_OUT)
    return chain


def _selector(size: int, number: int, name: str) -> str:
    return f'{name}{{catalog="{size}",service="s{number}"}}'


def _history(now: int) -> Iterator[tuple[str, float, float]]:
    random = Random(0)
    for size in TARGETS_S:
        for number in range(size):
            for name, usual in USUAL.items():
                selector, slow = (
                    _selector(size, number, name),
                    name == "latency_p95" and number in _hurt(size),
                )
                for ago in range(HISTORY_S, -1, -SCRAPE_S):
                    yield (
                        selector,
                        now - ago,
                        usual * random.uniform(0.9, 1.1) * (20 if slow and ago < FAULT_S else 1),
                    )


def _log(size: int, number: int, now: int) -> Iterator[str]:
    hurt = _hurt(size)
    for line in range(LINES):
        ago = HISTORY_S * (1 - line / LINES)
        said = (
            f"INFO GET /items/{line} status=200 duration_ms={20 + line % 7}"
            if line % 50
            else "WARN cache miss"
        )
        if number in hurt and ago < FAULT_S and line % 2:
            place = hurt.index(number)
            said = f"ERROR call to s{hurt[place - 1]} timed out" if place else "ERROR No space left on device"
        yield f"{datetime.fromtimestamp(now - ago, UTC):%Y-%m-%dT%H:%M:%SZ} {said}\n"


def _rank(size: int, folder: Path, now: int) -> float:
    from django.db import transaction

    from accounts.models import User
    from agent.tools.builtin.diagnosis import rank_causes
    from agent.tools.tool import Context
    from incidents.models import Service

    with transaction.atomic():
        services: list[Service] = []
        for number in range(size):
            (log := folder / f"{size}-{number}.log").write_text("".join(_log(size, number, now)))
            metrics = {name: _selector(size, number, name) for name in USUAL}
            config = {"logs": {"files": [str(log)]}, "metrics": metrics}
            services.append(Service.objects.create(name=f"s{number}", config=config))
            if number:
                services[(number - 1) // FAN_OUT].depends_on.add(services[-1])
        user, took = User.objects.create(username="engineer", is_engineer=True), []
        for _ in range(ROUNDS):
            started = time.monotonic()
            ranking = rank_causes(Context(user=user, viewer=user, read=lambda *_: {}), service="s0")
            took.append(time.monotonic() - started)
            if ranking.thin or ranking.causes[0].service != f"s{size - 1}":
                raise RuntimeError(f"The wrong answer, among {size} services: {ranking.summary}")
        transaction.set_rollback(True)
    return median(took)


def measure() -> Iterator[Figure]:
    now = int(time.time())
    with tempfile.TemporaryDirectory() as folder, servers.Prometheus(_history(now)) as prometheus:
        throwaway.set_up(Path(folder))
        os.environ["PROMETHEUS_URL"] = prometheus.url()
        for size, target in TARGETS_S.items():
            yield Figure(
                f"`rank_causes` among {size} services", _rank(size, Path(folder), now), "s", target=target
            )
