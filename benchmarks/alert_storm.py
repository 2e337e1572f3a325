"""What a storm of alerts costs beside a bulk insert of as many rows: python -m benchmarks.alert_storm

It uses a throwaway SQLite database. The storm goes through the webhook's view, from its bytes.
"""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from uuid import uuid4

import django
from django.core.management import call_command
from django.db import connection, transaction

ALERTS = 6000
RUNS = 5


def storm(run: str, services: int) -> bytes:
    alerts = [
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
        for number in range(ALERTS)
    ]
    return json.dumps({"version": "4", "status": "firing", "alerts": alerts}).encode()


def seconds(action: Callable[[], object]) -> float:
    started = time.process_time()
    action()
    return time.process_time() - started


def insert_bare() -> float:
    """The same rows again, ready made, through the driver alone."""
    with transaction.atomic():
        newest = connection.connection.execute(
            f"SELECT * FROM incidents_alert ORDER BY id DESC LIMIT {ALERTS}"
        )
        names = [column[0] for column in newest.description]
        rows = [{**dict(zip(names, row, strict=True)), "id": None, "key": uuid4().hex} for row in newest]
        statement = f"INSERT INTO incidents_alert VALUES ({', '.join('?' * len(names))})"
        return seconds(
            partial(connection.connection.executemany, statement, [[*row.values()] for row in rows])
        )


def measure(services: int) -> None:
    from django.test import RequestFactory

    from accounts import tokens
    from accounts.models import User
    from incidents.alerts import webhooks
    from incidents.alerts.models import Alert
    from incidents.models import Service

    token = tokens.issue(User.objects.create(username="monitor", is_sender=True), actor="benchmark")

    def deliver(body: bytes) -> None:
        headers = {"Authorization": f"Bearer {token}"}
        request = RequestFactory().post("/", body, "application/json", headers=headers)
        assert json.loads(webhooks.receive(request, "alertmanager").content)["accepted"] == ALERTS

    first, again, bulk, bare = [], [], [], []
    for run in (f"run{number}" for number in range(RUNS)):
        Service.objects.bulk_create(Service(name=f"{run}-{number}") for number in range(services))
        body = storm(run, services)
        first.append(seconds(partial(deliver, body)))
        again.append(seconds(partial(deliver, body)))
        copies = list(Alert.objects.order_by("-id")[:ALERTS])
        for copy in copies:
            copy.pk, copy.key = None, uuid4().hex
        bulk.append(seconds(partial(Alert.objects.bulk_create, copies)))
        bare.append(insert_bare())
    print(f"Processor time, medians of {RUNS} runs, {ALERTS:,} alerts, {services} incidents:")
    print(f"Storm {median(first):.2f} s, its repeat {median(again):.2f} s")
    for name, times in (("The driver's executemany", bare), ("Django's bulk_create", bulk)):
        print(f"{name} {median(times):.2f} s; the storm over that: {median(first) / median(times):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--services", type=int, default=1, help="How many the alerts are spread over.")
    services = parser.parse_args().services
    if not 1 <= services <= ALERTS:
        parser.error(f"--services must be from 1 to {ALERTS}")
    with tempfile.TemporaryDirectory() as data:
        # Emptied, so that `.env` cannot name a real database or broker.
        os.environ.update(SECONDER_DATA_DIR=data, DATABASE_URL="", REDIS_URL="")
        os.environ["DJANGO_SETTINGS_MODULE"] = "seconder.settings"
        django.setup()
        call_command("migrate", verbosity=0)
        measure(services)


if __name__ == "__main__":
    main()
