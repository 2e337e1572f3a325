"""Finds, locks and empties the demo's data folder."""

import fcntl
import os
import shutil
from pathlib import Path

from django.core.management.base import CommandError

# Says that the folder may be wiped. A running demo holds a lock on it.
MARK = ".seconder-demo"


def locate(data_dir: Path) -> Path:
    """If `data_dir` is already a demo's folder, it is used as it is."""
    return data_dir if (data_dir / MARK).exists() else data_dir / "demo"


def _lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def in_use(folder: Path) -> bool:
    if not (folder / MARK).exists():
        return False
    with (folder / MARK).open() as mark:
        return not _lock(mark.fileno(), fcntl.LOCK_SH)


def claim(folder: Path) -> int:
    """Empties the folder. Returns the descriptor of its lock, which survives an exec."""
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        if not (folder / MARK).exists() and any(folder.iterdir()):
            raise CommandError(
                f"{folder} holds files that the demo did not make, so it was left alone. "
                "Move it, or set SECONDER_DATA_DIR."
            )
        descriptor = os.open(folder / MARK, os.O_RDWR | os.O_CREAT, 0o600)
        if not _lock(descriptor, fcntl.LOCK_EX):
            os.close(descriptor)
            raise CommandError(f"A demo is already running in {folder}. Stop it, or set SECONDER_DATA_DIR.")
        for entry in folder.iterdir():
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            elif entry.name != MARK:
                entry.unlink()
    except OSError as error:
        raise CommandError(f"Cannot use {folder}: {error.strerror}. Set SECONDER_DATA_DIR.") from None
    os.set_inheritable(descriptor, True)
    return descriptor
