"""The hash chain: each entry's hash covers all its columns, the previous entry's hash among them.

Nothing here needs Django, so that a receipt can be checked with no database.
"""

from datetime import UTC, datetime
from hashlib import sha256
from typing import NamedTuple

GENESIS = "0" * 64


def stamp(time: datetime) -> str:
    """The one spelling of a time that is hashed or signed."""
    return time.astimezone(UTC).isoformat(timespec="microseconds")[:-6] + "Z"


class Link(NamedTuple):
    """An entry's columns, as they are hashed and exported."""

    seq: int
    time: str
    event: str
    actor: str
    target: str
    service: str
    incident: str
    proposal: int | None
    data_text: str
    previous_hash: str
    hash: str

    def true_hash(self) -> str:
        # No column holds a NUL, so no text can move from one column to the next unnoticed.
        proposal = "" if self.proposal is None else str(self.proposal)
        columns = (str(self.seq), *self[1:7], proposal, self.data_text, self.previous_hash)
        return sha256("\0".join(columns).encode()).hexdigest()
