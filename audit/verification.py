"""Walks the chain, and holds it against checkpoints."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from django.db import OperationalError, connection
from django.db.models import QuerySet

from audit.chain import GENESIS, Link, stamp
from audit.checkpoint_file import Checkpoint
from audit.models import Entry
from audit.signing import Untrusted

CHUNK = 500
COLUMNS = [field.name for field in Entry._meta.fields]  # in the order of `Link`


@dataclass(frozen=True)
class Verdict:
    seq: int  # the last entry
    hash: str
    signed: int | None  # the last entry that a checkpoint covers; None without checkpoints


def verify(checkpoints: Iterable[Checkpoint]) -> Verdict:
    """Checks the whole log. Raises Untrusted, naming the first bad entry."""
    marks = marks_of(checkpoints)
    seq, head = 0, GENESIS
    for link in walk(marks):
        seq, head = link.seq, link.hash
    return Verdict(seq, head, max(marks, default=None))


def marks_of(checkpoints: Iterable[Checkpoint]) -> dict[int, str]:
    """The hash that each entry must have. Read them before the log, which only grows."""
    marks: dict[int, str] = {}
    for checkpoint in checkpoints:
        if marks.setdefault(checkpoint.seq, checkpoint.hash) != checkpoint.hash:
            marks[checkpoint.seq] = "two checkpoints disagree"  # which no entry's hash equals
    return marks


def walk(marks: dict[int, str], start: int = 1) -> Iterator[Link]:
    """The entries from `start` on. None of them is proven until the walk has ended without Untrusted."""
    seq, head, matched = start - 1, GENESIS if start == 1 else None, start - 1
    for link, true_hash in _read(start):
        if link.seq > seq + 1:
            raise Untrusted(f"Entry {seq + 1} is missing: the next one is {link.seq}.")
        if link.seq <= seq:
            raise Untrusted(f"Entry {link.seq} was inserted: it has no place in the sequence.")
        if link.hash != true_hash:
            raise Untrusted(f"Entry {link.seq} does not match its hash: it was edited, moved or inserted.")
        if link.previous_hash != head and head is not None:
            raise Untrusted(_unlinked(link.seq))
        seq, head = link.seq, link.hash
        if seq in marks:
            if marks[seq] != head:
                raise Untrusted(_rewritten(matched + 1, seq))
            matched = seq
        yield link
    if (signed := max(marks, default=0)) > seq:
        raise Untrusted(
            f"Entry {seq + 1} is missing: the log was cut, as a checkpoint covers entry {signed}."
        )


def _unlinked(seq: int) -> str:
    if seq == 1:
        return "Entry 1 is not the first of its chain: earlier entries were removed."
    return f"Entry {seq - 1} is not the one that entry {seq} followed: one of the two was replaced."


def _rewritten(first: int, last: int) -> str:
    if first == last:
        return f"Entry {last} is not the one that a checkpoint signed: the chain was rewritten."
    return (
        f"Entry {first} or a later one was rewritten: entry {last} is not the one that a checkpoint signed."
    )


def _read(start: int, chunk: int = CHUNK) -> Iterator[tuple[Link, str]]:
    """One query, and so one snapshot. From entry 1 it has no lower bound, for a forged entry 0 or -1."""
    rows: QuerySet[Entry] = Entry.objects.order_by("seq")
    rows = rows.filter(seq__gte=start) if start > 1 else rows
    try:
        for seq, time, *rest in rows.values_list(*COLUMNS).iterator(chunk):
            link = Link(seq, stamp(time), *rest)
            yield link, link.true_hash()
            start = seq + 1
    except (AttributeError, TypeError, ValueError, OperationalError) as error:
        # SQLite lets any column hold anything, and one such value spoils its whole chunk.
        if isinstance(error, OperationalError) and (
            connection.vendor != "sqlite" or "UTF-8" not in str(error)
        ):
            raise
        if chunk == 1:
            raise Untrusted(f"Entry {start} cannot be read: it holds a value of the wrong kind.") from None
        yield from _read(start, chunk=1)
