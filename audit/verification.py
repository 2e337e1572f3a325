"""Walks the chain, and holds it against checkpoints, in the same memory however long either is."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass

from django.db import OperationalError

from audit.chain import GENESIS, Link
from audit.checkpoints.checkpoint_file import Checkpoint
from audit.models import Entry, links
from audit.signing.envelope import Untrusted

CHUNK = 200  # entries in one query


@dataclass(frozen=True)
class Verdict:
    seq: int  # the last entry
    hash: str
    signed: int | None  # the last entry that a checkpoint covers; None without checkpoints
    kept: list[Link]  # the entries of the proposal that was asked for


def verify(checkpoints: Iterable[Checkpoint], *, start: int = 1, proposal: int | None = None) -> Verdict:
    """Checks the log from entry `start` to its end. Raises Untrusted, naming the first bad entry."""
    # Sorted on disk: copies come repeated and in any order, and a year makes 100,000 of them.
    with closing(sqlite3.connect("")) as scratch:
        scratch.execute("CREATE TABLE mark (seq, hash, PRIMARY KEY (seq, hash)) WITHOUT ROWID")
        # Before the log is read, since it only grows.
        scratch.executemany("REPLACE INTO mark VALUES (?, ?)", ((one.seq, one.hash) for one in checkpoints))
        [signed] = scratch.execute("SELECT MAX(seq) FROM mark").fetchone()
        marks = scratch.execute("SELECT seq, hash FROM mark WHERE seq >= ? ORDER BY seq", [start])
        seq, head, kept = _walk(marks, start, proposal)
    if signed and signed > seq:
        raise Untrusted(
            f"Entry {seq + 1} is missing: the log was cut, as a checkpoint covers entry {signed}."
        )
    return Verdict(seq, head, signed, kept)


def _walk(marks: Iterator[tuple[int, str]], start: int, proposal: int | None) -> tuple[int, str, list[Link]]:
    seq = matched = start - 1
    head, kept = GENESIS, []
    mark = next(marks, None)
    for link in _read(start):
        if link.seq != seq + 1:
            raise Untrusted(_misplaced(link.seq, after=seq))
        seq = link.seq
        if not link.matches_hash():
            raise Untrusted(f"Entry {seq} does not match its hash: it was edited, moved or inserted.")
        if link.previous_hash != head and (seq == 1 or seq > start):
            raise Untrusted(_unlinked(seq))
        head = link.hash
        while mark and mark[0] == seq:
            if mark[1] != head:
                raise Untrusted(_rewritten(matched + 1, seq))
            if (mark := next(marks, None)) is None or mark[0] > seq:
                matched = seq
        if proposal is not None and link.proposal == proposal:
            kept.append(link)
    return seq, head, kept


def _misplaced(seq: int, *, after: int) -> str:
    if seq > after:
        return f"Entry {after + 1} is missing: the next one is {seq}."
    return f"Entry {seq} was inserted: it has no place in the sequence."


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


def _read(start: int, chunk: int = CHUNK) -> Iterator[Link]:
    """From entry 1 it has no lower bound, for a forged entry 0 or -1."""
    ordered = Entry.objects.order_by("seq")
    rows = (ordered.filter(seq__gte=start) if start > 1 else ordered)[:CHUNK]
    link = None
    try:
        while True:
            before = link
            for link in links(rows, chunk):
                yield link
            if link is None or link is before:
                return
            # From the last one again, so that a forged second entry of that number is not passed over.
            rows = ordered.filter(seq__gte=link.seq)[1 : CHUNK + 1]
    except OperationalError as error:
        # SQLite stores any bytes as text, and one such value spoils its whole chunk.
        if "decode to UTF-8" not in str(error):
            raise
        following = link.seq + 1 if link else start
        if chunk == 1:
            raise Untrusted(f"Entry {following} was edited: it holds bytes that are not text.") from None
        yield from _read(following, chunk=1)
