"""`seconder audit verify` of a year's log and checkpoints, beside a program that only reads and hashes the rows."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

from benchmarks import throwaway
from benchmarks.figures import Figure

ENTRIES = 1_000_000
CHECKPOINTS = 365 * 24 * 12  # one every five minutes

_READ_AND_HASH = """
import hashlib, sqlite3, sys
for row in sqlite3.connect(sys.argv[1]).execute("SELECT * FROM audit_entry ORDER BY seq"):
    hashlib.sha256("\\0".join(map(str, row)).encode()).hexdigest()
"""
# A small launcher, since a child's peak starts at the size of the process that forked it.
_LAUNCH = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(*resource.getrusage(resource.RUSAGE_CHILDREN)[:3])
"""


def _fill(folder: Path, entries: int, checkpoints: int) -> None:
    throwaway.set_up(folder)
    from benchmarks import history

    with history.loading():
        history.fill_audit_log(entries - 1)  # the first checkpoint records its key
    history.fill_checkpoints(checkpoints)


def _filled(folder: Path, entries: int) -> Path:
    with ProcessPoolExecutor(1) as process:
        process.submit(_fill, folder, entries, entries * CHECKPOINTS // ENTRIES).result()
    return folder


def _cost(folder: Path, *arguments: str, saying: str = "") -> tuple[float, float]:
    """A Python program's seconds of processor time, and its peak megabytes."""
    command = [sys.executable, "-c", _LAUNCH, sys.executable, *arguments]
    said = subprocess.check_output(command, env=throwaway.environment(folder), text=True)
    assert saying in said, said
    user, system, kilobytes = map(float, said.split()[-3:])
    return user + system, kilobytes / 1024


def _verify(folder: Path, entries: int) -> tuple[float, float]:
    return _cost(folder, "-m", "seconder", "audit", "verify", saying=f"cover {entries:,} of them")


def measure(entries: int = ENTRIES, rounds: int = 3) -> Iterator[Figure]:
    few = entries // 10
    with tempfile.TemporaryDirectory() as folder:
        short, long = (_filled(Path(folder, str(count)), count) for count in (few, entries))
        floor = ["-c", _READ_AND_HASH, str(long / "db.sqlite3")]
        runs = [(*_cost(long, *floor), *_verify(short, few), *_verify(long, entries)) for _ in range(rounds)]
    hashing, _, short_s, short_mb, long_s, long_mb = map(median, zip(*runs, strict=True))
    work = f"Verifying {entries:,} entries"
    yield Figure(work, long_s, "s", hashing, "reading and hashing them", 3)
    yield Figure(work, long_s, "s", short_s, f"{few:,}", 10)
    yield Figure(f"{work}, peak memory", long_mb, "MB", short_mb, f"{few:,}", 1.1)
