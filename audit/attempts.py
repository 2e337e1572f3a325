"""Records sign-ins and denied attempts, in a bounded number of entries however many come."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from audit.chain import stamp
from audit.models import Tally
from audit.recording import ANONYMOUS, audited, record
from core.text import shorten, storable

WINDOW = timedelta(minutes=10)
# In one window, this many of a kind get an entry each. One more entry counts the rest.
SIGNED_IN_ENTRIES = 20
ANONYMOUS_ENTRIES = 1
MAX_BREAKDOWN = 20
MAX_TARGET = 100
OTHERS = "(others)"
CLOSE_EVERY_S = 30


def note(event: str, *, actor: str, kind: str, target: str, address: str, **data: Any) -> None:
    """`kind` comes from a set that the sender cannot enlarge, such as our error codes or user names."""
    with audited():
        close_windows()
        tally, _ = Tally.objects.get_or_create(
            event=event, actor=actor, kind=kind, defaults={"since": timezone.now()}
        )
        if tally.recorded < (ANONYMOUS_ENTRIES if actor == ANONYMOUS else SIGNED_IN_ENTRIES):
            tally.recorded += 1
            record(event, actor=actor, target=target, address=address, **data)
        else:
            tally.counted += 1
            _count(tally.targets, shorten(storable(target), MAX_TARGET))
            _count(tally.addresses, address)
        tally.save()


def _count(counts: dict[str, int], name: str) -> None:
    name = name if name in counts or len(counts) < MAX_BREAKDOWN else OTHERS
    counts[name] = counts.get(name, 0) + 1


def _listed(counts: dict[str, int]) -> list[str]:
    # Not a dict: under a key such as "/password/", masking would take the count for a secret.
    return [f"{count} × {name}" for name, count in sorted(counts.items(), key=lambda pair: -pair[1])]


def close_windows() -> None:
    over = Tally.objects.filter(since__lte=timezone.now() - WINDOW)
    if not over.exists():
        return
    with audited():
        for tally in over.all():
            if tally.counted:
                record(
                    tally.event,
                    actor=tally.actor,
                    target=next(iter(tally.targets)) if len(tally.targets) == 1 else "(several)",
                    kind=tally.kind,
                    count=tally.counted,
                    since=stamp(tally.since),
                    targets=_listed(tally.targets),
                    addresses=_listed(tally.addresses),
                )
            tally.delete()
