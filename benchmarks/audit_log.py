"""Verifying and listing a long audit log: python -m benchmarks.audit_log [--entries N] [--database URL]

Fills a throwaway data folder with a year of entries and checkpoints. `seconder audit verify` then runs beside a
program that only reads and hashes the same rows. Times are each process's processor time, start-up included.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice

import django

from audit.chain import GENESIS, Link, stamp

YEAR = timedelta(days=365)
END = datetime(2025, 12, 31, tzinfo=UTC)
STEPS = ["proposal.created", "proposal.approved", "action.started", "action.succeeded"]
OTHERS = (
    ["service.status_changed"] * 8 + ["access.signed_in"] * 4 + ["incident.opened", "change.recorded"] * 2
)
FLOOR = """
import hashlib, os, sqlite3, sys
if url := os.environ["DATABASE_URL"]:
    import psycopg
    rows = psycopg.connect(url).cursor("rows")
    rows.itersize = 2000
else:
    rows = sqlite3.connect(os.environ["SECONDER_DATA_DIR"] + "/db.sqlite3").cursor()
rows.execute("SELECT * FROM audit_entry ORDER BY seq")
for row in rows:
    hashlib.sha256("\\0".join(map(str, row)).encode()).hexdigest()
"""
QUESTIONS = [
    "",
    "after=100",
    "actor=person7",
    "service=service7",
    "incident=INC-007",
    "proposal=7",
    "event=action",
    "event=action.succeeded,action.failed&service=service7&since=2025-12-20",
    "actor=person7&service=service7&event=proposal.approved",
    "since=2025-12-24",
    "since=2025-01-10",
    "until=2025-01-10",
    "since=2025-03-01&until=2025-09-01",
    "event=service.status_changed&until=2025-01-10",
    "q=pool",
    "q=nowhere&service=service7",
    "q=nowhere&since=2025-12-24",
    "q=nowhere",
]


def invented(count: int) -> Iterator[Link]:
    """One entry in five belongs to a proposal, whose first entry holds 4 KB of evidence."""
    chance, head, events = random.Random(1), GENESIS, STEPS + OTHERS
    for seq in range(1, count + 1):
        number, place = divmod(seq - 1, len(events))
        event, service = events[place], f"service{number % 200}"
        data = {"evidence" if place == 0 else "rationale": "the pool is exhausted " * (6 if place else 186)}
        link = Link(
            *(seq, stamp(END - YEAR + YEAR * (seq / count)), event, f"person{chance.randrange(50)}"),
            *(service, service, f"INC-{number + 1:03d}", number + 1 if event in STEPS else None),
            *(json.dumps(data), head, ""),
        )
        head = link.true_hash()
        yield link._replace(hash=head)


def fill(count: int, checkpoints: int) -> None:
    from audit import checkpoint_file, keys, signing
    from audit.models import Entry

    key, made = keys.current(), invented(count)
    with checkpoint_file.own().open("w") as file:
        while batch := list(islice(made, 5000)):
            Entry.objects.bulk_create(map(Entry.of, batch))
            for link in batch:
                if link.seq * checkpoints % count < checkpoints:
                    fields = {"seq": link.seq, "hash": link.hash, "time": link.time}
                    signed = checkpoint_file.Checkpoint(type="seconder-checkpoint-1", **fields)
                    file.write(signing.seal(signed, key))


def cost(*arguments: str) -> tuple[float, float]:
    """Seconds of processor time, and peak megabytes."""
    # Through a small launcher, since a child's peak starts at the size of the process that forked it.
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(*resource.getrusage(resource.RUSAGE_CHILDREN)[:3])"
    )
    output = subprocess.check_output([sys.executable, "-c", launcher, sys.executable, *arguments])
    user, system, kilobytes = map(float, output.split())
    return user + system, kilobytes / 1024


def time_lists() -> None:
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    from accounts.models import User

    client = Client(headers={"Host": "localhost"})
    client.force_login(User.objects.create(username="reader", is_auditor=True))
    client.get("/audit/")
    for question in QUESTIONS:
        started = time.perf_counter()
        with CaptureQueriesContext(connection) as queries:
            status = client.get(f"/audit/?{question}").status_code
        print(
            f"{(time.perf_counter() - started) * 1000:6.0f} ms  {len(queries)} queries  {status}  ?{question}"
        )


def measure(count: int, checkpoints: int) -> None:
    from django.core.management import call_command
    from django.db import connection

    from audit import checkpoint_file

    call_command("migrate", verbosity=0)
    verify = ["-m", "seconder", "audit", "verify"]
    print("Verify, empty log: {:.1f} s, {:.0f} MB".format(*cost(*verify)))
    fill(count, checkpoints)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE audit_entry")  # as autovacuum would have, over a year
    floor, _ = cost("-c", FLOOR)
    print(f"Read and hash {count:,} entries: {floor:.1f} s")
    last = checkpoint_file.own().with_name("last.jsonl")
    last.write_text(checkpoint_file.own().read_text().splitlines()[-1])
    for what, extra in {
        "the last checkpoint": ["--checkpoints", str(last)],
        f"all {checkpoints:,}": [],
    }.items():
        seconds, megabytes = cost(*verify, *extra)
        print(f"Verify against {what}: {seconds:.1f} s ({seconds / floor:.1f}x), {megabytes:.0f} MB")
    time_lists()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=1_000_000)
    parser.add_argument("--database", default="", metavar="URL", help="An empty PostgreSQL database to fill.")
    arguments = parser.parse_args()
    if arguments.entries < 1:
        parser.error("--entries must be 1 or more")
    with tempfile.TemporaryDirectory() as data:
        # An empty DATABASE_URL also overrides one in `.env`, so a real database is never touched.
        os.environ.update(
            DJANGO_SETTINGS_MODULE="seconder.settings",
            SECONDER_DATA_DIR=data,
            DATABASE_URL=arguments.database,
        )
        django.setup()
        from django.conf import settings
        from django.db import connection

        if connection.introspection.table_names():
            parser.error("that database is not empty")
        measure(
            arguments.entries,
            min(arguments.entries, int(YEAR.total_seconds() / settings.CHECKPOINT_INTERVAL_S)),
        )


if __name__ == "__main__":
    main()
