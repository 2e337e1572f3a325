"""Records sign-ins and denied attempts, in a bounded number of entries however many come."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.utils import timezone

from audit.chain import stamp
from audit.models import AttemptWindow
from audit.recording import ANONYMOUS, audited, record
from core.text import shorten, storable
from core.write_buffer import WriteBuffer

WINDOW = timedelta(minutes=10)
# In one window, this many of a kind get an entry each. One more entry counts the rest.
SIGNED_IN_ENTRIES = 20
ANONYMOUS_ENTRIES = 1
MAX_BREAKDOWN = 20
MAX_TARGET = 100
OTHERS = "(others)"
NO_ADDRESS = "unknown"
CLOSE_EVERY_S = 30


@dataclass
class _Counts:
    counted: int
    targets: dict[str, int]
    addresses: dict[str, int]

    def add_to(self, total: "_Counts | AttemptWindow") -> None:
        total.counted += self.counted
        for ours, theirs in ((self.targets, total.targets), (self.addresses, total.addresses)):
            for name, count in ours.items():
                key = name if name in theirs or len(theirs) < MAX_BREAKDOWN else OTHERS
                theirs[key] = theirs.get(key, 0) + count

    def plus(self, more: "_Counts") -> "_Counts":
        more.add_to(self)
        return self


def note(event: str, *, actor: str, kind: str, target: str, address: str, **data: Any) -> None:
    """`kind` comes from a set that the sender cannot enlarge, such as our error codes or user names."""
    counted = _Counts(1, {shorten(storable(target), MAX_TARGET): 1}, {address: 1})
    if actor == ANONYMOUS and _has_had_its_entries(event, kind):
        buffer.add({(event, kind): counted})
        return
    with audited():
        window = _open_window(event, actor, kind)
        if window.recorded < (ANONYMOUS_ENTRIES if actor == ANONYMOUS else SIGNED_IN_ENTRIES):
            window.recorded += 1
            record(event, actor=actor, target=target, address=address, **data)
        else:
            counted.add_to(window)
        window.save()


def _has_had_its_entries(event: str, kind: str) -> bool:
    current = AttemptWindow.objects.filter(
        event=event, actor=ANONYMOUS, kind=kind, since__gt=timezone.now() - WINDOW
    )
    return current.filter(recorded__gte=ANONYMOUS_ENTRIES).exists()


def _open_window(event: str, actor: str, kind: str) -> AttemptWindow:
    close_windows()
    return AttemptWindow.objects.get_or_create(
        event=event, actor=actor, kind=kind, defaults={"since": timezone.now()}
    )[0]


def _store(held: dict[tuple[str, str], _Counts]) -> None:
    with audited():
        for (event, kind), counts in held.items():
            window = _open_window(event, ANONYMOUS, kind)
            counts.add_to(window)
            window.save()


# Strangers' attempts, by event and kind, wait here: a flood must not queue for the lock that every decision needs.
buffer = WriteBuffer(_Counts.plus, _store)


def _listed(counts: dict[str, int]) -> list[str]:
    # Not a dict: under a key such as "/password/", masking would take the count for a secret.
    return [f"{count} × {name}" for name, count in sorted(counts.items(), key=lambda pair: -pair[1])]


def close_windows() -> None:
    over = AttemptWindow.objects.filter(since__lte=timezone.now() - WINDOW)
    if not over.exists():
        return
    with audited():
        for window in over.all():
            if window.counted:
                record(
                    window.event,
                    actor=window.actor,
                    target=next(iter(window.targets)) if len(window.targets) == 1 else "(several)",
                    kind=window.kind,
                    count=window.counted,
                    since=stamp(window.since),
                    targets=_listed(window.targets),
                    addresses=_listed(window.addresses),
                )
            window.delete()
