"""Files of checkpoints, one signed line each."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel
from pydantic_core import from_json

from audit import folder, keys, signing

MAX_LINE = 1024  # bytes; a checkpoint takes under 400


class Checkpoint(BaseModel):
    """At `time`, the log ended with entry `seq`, whose hash was `hash`."""

    type: Literal["seconder-checkpoint-1"]
    seq: int
    hash: str
    time: str


def own() -> Path:
    return folder.path("checkpoints.jsonl")


def read(paths: Iterable[Path], trusted: signing.Keys) -> Iterator[Checkpoint]:
    for path in paths:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.strip() and not _is_torn(line):
                    yield signing.unseal(line, Checkpoint, trusted, f"Line {number} of {path}")


def read_own(trusted: signing.Keys) -> Iterator[Checkpoint]:
    return read([own()] if own().exists() else [], trusted)


def latest() -> Checkpoint | None:
    lines = [line for line in _tail() if line.strip() and not _is_torn(line)]
    if not lines:
        return None
    return signing.unseal(lines[-1], Checkpoint, keys.trusted(), f"The last line of {own()}")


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
