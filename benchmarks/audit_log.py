"""`seconder audit verify` of a year's log and checkpoints, beside a program that only reads and hashes the rows."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks import throwaway
from benchmarks.figures import Figure, alternately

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
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def _fill(folder: Path, entries: int, checkpoints: int) -> None:
    throwaway.set_up(folder)
    from benchmarks import history

    history.fill_audit_log(entries)
    history.fill_checkpoints(checkpoints)


class _Log:
    def __init__(self, folder: Path, entries: int) -> None:
        self.folder, self.entries, self.megabytes = folder / str(entries), entries, 0.0
        with ProcessPoolExecutor(1) as process:
            process.submit(_fill, self.folder, entries, entries * CHECKPOINTS // ENTRIES).result()

    def verify(self) -> None:
        command = [sys.executable, "-c", _LAUNCH, sys.executable, "-m", "seconder", "audit", "verify"]
        said = subprocess.check_output(command, env=throwaway.environment(self.folder), text=True)
        assert f"checkpoints cover {self.entries:,} of them" in said, said
        self.megabytes = max(self.megabytes, int(said.split()[-1]) / 1024)


def measure(entries: int = ENTRIES, rounds: int = 3) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        tenth, whole = _Log(Path(folder), entries // 10), _Log(Path(folder), entries)
        floor = partial(
            subprocess.check_call, [sys.executable, "-c", _READ_AND_HASH, whole.folder / "db.sqlite3"]
        )
        hashing, less, more = alternately(floor, tenth.verify, whole.verify, rounds=rounds, warm_up=0)
    work, smaller = f"Verifying {entries:,} entries", f"{tenth.entries:,} entries"
    yield Figure(work, more, "s", hashing, "reading and hashing them", 3)
    yield Figure(work, more, "s", less, smaller, 10)
    yield Figure(f"{work}, peak memory", whole.megabytes, "MB", tenth.megabytes, smaller, 1.1)
