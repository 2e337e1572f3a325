"""The hash chain: each entry's hash covers all its columns, the previous entry's hash among them.

Nothing here needs Django, so that a receipt can be checked with no database.
"""

import json
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any, NamedTuple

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
        seq, time, event, actor, target, service, incident, proposal, data, previous_hash, _ = self
        number = "" if proposal is None else f"{proposal:d}"
        # No column holds a NUL, so no text can move from one column to the next unnoticed.
        columns = (str(seq), time, event, actor, target, service, incident, number, data, previous_hash)
        return sha256("\0".join(columns).encode()).hexdigest()

    def matches_hash(self) -> bool:
        try:
            return self.hash == self.true_hash()
        except (TypeError, ValueError):  # SQLite lets any column hold a value of any kind
            return False

    @property
    def data(self) -> dict[str, Any]:
        return read_data(self.data_text)


def read_data(text: str) -> dict[str, Any]:
    """A damaged entry must still be shown, and exported."""
    try:
        data = json.loads(text)
    except ValueError:
        data = None
    return data if isinstance(data, dict) else {"unreadable": str(text)}
