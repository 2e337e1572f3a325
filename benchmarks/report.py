"""The report with 100,000 incidents and proposals in a year: all of it, against its last quarter."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from django.db.models import F
from django.utils import timezone

from benchmarks import throwaway
from benchmarks.figures import Figure, alternately

COUNT = 100_000


def _fill() -> None:
    """Moves the invented year up to today. The durations that this gives mean nothing."""
    from approvals.models import Decision, Proposal
    from benchmarks import history
    from incidents.models import Incident

    history.fill_catalog(COUNT)
    since = timezone.now() - history.START - history.YEAR
    Proposal.objects.update(created_at=F("created_at") + since)
    Decision.objects.update(created_at=timezone.now())
    Incident.objects.filter(status="resolved").update(resolved_at=F("opened_at") + since)


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        throwaway.set_up(Path(folder))
        from benchmarks import questions

        _fill()
        for reader in questions.READERS:
            get = questions.client(reader).get
            assert "Only the latest" in get("/report/?days=90").text
            short, long = alternately(
                *(partial(get, f"/report/?days={days}") for days in (90, 365)), rounds=5
            )
            yield Figure(f"SQLite, {reader}, a year", long * 1000, "ms", short * 1000, "90 days", 2)
