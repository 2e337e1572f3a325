"""The hash chain: each entry's hash covers all its columns, the previous entry's hash among them."""

from dataclasses import dataclass
from datetime import UTC

from audit.models import Entry
from core.text import digest

GENESIS = "0" * 64


def hash_of(entry: Entry) -> str:
    return digest(
        [
            entry.seq,
            entry.time.astimezone(UTC).isoformat(timespec="microseconds"),
            entry.event,
            entry.actor,
            entry.target,
            entry.service,
            entry.incident,
            entry.proposal,
            entry.data_json,
            entry.previous_hash,
        ]
    )


@dataclass(frozen=True)
class Verdict:
    sound: int  # how many entries, from the first, are in order
    head: str  # the hash of the last of them
    problem: str = ""


def verify() -> Verdict:
    sound, head = 0, GENESIS
    for entry in Entry.objects.order_by("seq").iterator(chunk_size=2000):
        if entry.seq != sound + 1:
            return Verdict(sound, head, f"Entry {sound + 1} is missing: the next one is {entry.seq}.")
        if entry.hash != hash_of(entry):
            return Verdict(sound, head, f"Entry {entry.seq} does not match its hash.")
        if entry.previous_hash != head:
            return Verdict(sound, head, f"Entry {entry.seq} does not follow from the one before it.")
        sound, head = entry.seq, entry.hash
    return Verdict(sound, head)
