"""The audit log's own files, which stay outside the database so that its owner cannot forge them."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings


def path(name: str) -> Path:
    folder: Path = settings.DATA_DIR / "audit"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder / name


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Across threads and processes. Take it before `audited()`, never inside."""
    with path(f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def replace(target: Path, content: bytes) -> None:
    """All or nothing, with mode 0600."""
    with tempfile.NamedTemporaryFile(dir=target.parent, delete=False) as draft:
        draft.write(content)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(target)


def append(target: Path, content: bytes) -> None:
    with target.open("ab") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
