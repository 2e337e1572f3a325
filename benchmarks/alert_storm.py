"""A storm of alerts, from the webhook's bytes to its grouped rows, beside a bulk insert of as many rows."""

import json
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from uuid import uuid4

from django.db import connection, transaction
from django.test import RequestFactory

from benchmarks import throwaway
from benchmarks.figures import Figure, seconds

ALERTS = 6000
ROUNDS = 3


def storm(run: str, services: int, count: int = ALERTS) -> bytes:
    alerts = (
        {
            "status": "firing",
            "labels": {
                "alertname": "CrashLooping",
                "service": f"{run}-{number % services}",
                "pod": f"{run}-pod-{number}",
                "severity": "critical",
            },
            "annotations": {
                "summary": "A pod keeps crashing.",
                "description": f"Pod shop/{run}-pod-{number} has restarted five times in ten minutes.",
            },
            "startsAt": "2025-03-31T14:05:00.123456789Z",
            "endsAt": "0001-01-01T00:00:00Z",
            "generatorURL": "http://prometheus.example/graph?g0.expr=up",
            "fingerprint": f"{run}-{number}",
        }
        for number in range(count)
    )
    # One at a time, so that making the body takes less memory than receiving it.
    return (
        f'{{"version": "4", "status": "firing", "alerts": [{", ".join(map(json.dumps, alerts))}]}}'.encode()
    )


def _new_storm(token: str, services: int, count: int) -> Callable[[], None]:
    """What delivers it, for services that have had no alert yet."""
    from incidents.alerts import webhooks
    from incidents.models import Service

    run = f"run{Service.objects.count()}"
    Service.objects.bulk_create(Service(name=f"{run}-{number}") for number in range(services))
    body, headers = storm(run, services, count), {"Authorization": f"Bearer {token}"}
    request = RequestFactory().post("/", body, "application/json", headers=headers)

    def deliver() -> None:
        assert json.loads(webhooks.receive(request, "alertmanager").content)["accepted"] == count

    return deliver


def _bulk_create() -> float:
    """The newest rows again, ready made."""
    from incidents.alerts.models import Alert

    copies = list(Alert.objects.order_by("-id")[:ALERTS])
    for copy in copies:
        copy.pk, copy.key = None, uuid4().hex
    return seconds(partial(Alert.objects.bulk_create, copies))


def _executemany() -> float:
    """The same through the driver alone."""
    newest = connection.connection.execute(f"SELECT * FROM incidents_alert ORDER BY id DESC LIMIT {ALERTS}")
    names = [column[0] for column in newest.description]
    rows = [
        [*(dict(zip(names, row, strict=True)) | {"id": None, "key": uuid4().hex}).values()] for row in newest
    ]
    statement = f"INSERT INTO incidents_alert VALUES ({', '.join('?' * len(names))})"
    return seconds(transaction.atomic(lambda: connection.connection.executemany(statement, rows)))


def _megabytes(action: Callable[[], None]) -> float:
    """The process's own peak would miss what fits in memory that was freed earlier."""
    tracemalloc.start()
    action()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 2**20


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        throwaway.set_up(Path(folder))
        from accounts import tokens
        from accounts.models import User

        token = tokens.issue(User.objects.create(username="monitor", is_sender=True), actor="benchmark")
        new = partial(_new_storm, token)
        for services, spread in ((50, "50 services"), (1, "one service")):
            times = [(seconds(new(services, ALERTS)), _bulk_create(), _executemany()) for _ in range(ROUNDS)]
            taken, bulk, bare = map(median, zip(*times, strict=True))
            work = f"Storing and grouping {ALERTS:,} alerts of {spread}"
            yield Figure(work, taken, "s", bulk, "Django's bulk_create", 10)
            yield Figure(work, taken, "s", bare, "the driver's executemany")
        work, usual = f"{10 * ALERTS:,} alerts, for each {ALERTS:,}", f"a storm of {ALERTS:,}"
        yield Figure(work, seconds(new(1, 10 * ALERTS)) / 10, "s", taken, usual, 1.2)
        less, more = (_megabytes(new(1, count)) for count in (ALERTS, 10 * ALERTS))
        yield Figure(f"{work}, peak memory", more / 10, "MB", less, usual, 1.2)
