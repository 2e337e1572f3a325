"""Files of checkpoints, one signed line each."""

import os
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field
from pydantic_core import from_json

from audit.signing import envelope, folder, keys

MAX_LINE = 1024  # bytes; a checkpoint takes under 450


class Checkpoint(BaseModel):
    """At `time`, the log ended with entry `seq`, whose hash was `hash`."""

    type: Literal["seconder-checkpoint-1"]
    seq: int = Field(ge=0, lt=2**63)
    hash: str
    time: str
    previous: str = ""  # the fingerprint of the checkpoint before it, whose signature was checked


def own() -> Path:
    return folder.path("checkpoints.jsonl")


def fingerprint(line: bytes) -> str:
    return sha256(line.strip()).hexdigest()


def read(paths: Iterable[Path], trusted: envelope.Keys) -> Iterator[Checkpoint]:
    """Raises Untrusted, perhaps only at the end: believe none of them until all have been read."""
    for path in paths:
        with path.open("rb") as file:
            yield from _checked(file, str(path), trusted)


def _checked(lines: Iterable[bytes], path: str, trusted: envelope.Keys) -> Iterator[Checkpoint]:
    """A line that names the one before it vouches for it, so an unbroken run takes one signature check.

    Checking each of a year's signatures would take twice as long as hashing a million entries.
    """
    last, where = b"", ""
    for number, line in enumerate(lines, 1):
        if not line.strip() or _is_torn(line):
            continue
        here = f"Line {number} of {path}"
        checkpoint = envelope.unseal(line, Checkpoint, trusted, here, vouched_for=True)
        if last and checkpoint.previous != fingerprint(last):
            envelope.unseal(last, Checkpoint, trusted, where)
        last, where = line, here
        yield checkpoint
    if last:
        envelope.unseal(last, Checkpoint, trusted, where)


def read_own(trusted: envelope.Keys) -> Iterator[Checkpoint]:
    return read([own()] if own().exists() else [], trusted)


def first_fingerprint() -> str:
    with own().open("rb") as file:
        return fingerprint(next(filter(bytes.strip, file)))


def absent(fingerprints: set[str]) -> set[str]:
    """Those that no line of the data folder's file has."""
    left = set(fingerprints)
    if own().exists():
        with own().open("rb") as file:
            while left and (line := file.readline()):
                left.discard(fingerprint(line))
    return left


def latest() -> Checkpoint | None:
    return _last()[0]


def latest_fingerprint() -> str:
    return _last()[1]


def _last() -> tuple[Checkpoint | None, str]:
    lines = [line for line in _tail() if line.strip() and not _is_torn(line)]
    if not lines:
        return None, ""
    checkpoint = envelope.unseal(lines[-1], Checkpoint, keys.trusted(), f"The last line of {own()}")
    return checkpoint, fingerprint(lines[-1])


def append(line: str) -> None:
    last = (_tail() or [b"\n"])[-1]
    if _is_torn(last):
        os.truncate(own(), own().stat().st_size - len(last))
    elif not last.endswith(b"\n"):
        line = "\n" + line
    folder.append(own(), line.encode())


def _tail() -> list[bytes]:
    if not own().exists():
        return []
    with own().open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 2 * MAX_LINE))
        return file.readlines()


def _is_torn(line: bytes) -> bool:
    """A last line whose writing has not ended, or never will."""
    if line.endswith(b"\n") or len(line) > MAX_LINE:
        return False
    try:
        from_json(line)
    except ValueError:
        return True
    return False
