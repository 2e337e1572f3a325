"""Keeps jobs that hang on one source from filling a worker's pool.

A job holds a lock on one byte of a file that the pool's processes share. So its place is taken for exactly as
long as its process is busy, even if its row was cancelled, and is free again if the process is killed.
"""

import fcntl
import math
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# For a job that reads every source, and so hangs along with any of them. Such jobs get a quarter of the pool.
EVERY_SOURCE = "every source"


class Bulkheads:
    """A source gets a third of the pool, rounded up. All sources together leave one process free."""

    def __init__(self, pool_size: int) -> None:
        self._pool_size = pool_size
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lasts as long as the pool
        self._held: set[str] = set()  # by this process, for a job and those that run inside it

    @contextmanager
    def _one_of(self, places: int, name: str) -> Iterator[bool]:
        if name in self._held:
            yield True
            return
        first = zlib.crc32(name.encode()) * self._pool_size
        taken = next((byte for byte in range(first, first + places) if self._lock(byte)), None)
        if taken is None:
            yield False
            return
        self._held.add(name)
        try:
            yield True
        finally:
            self._held.remove(name)
            fcntl.lockf(self._file, fcntl.LOCK_UN, 1, taken)

    def _lock(self, byte: int) -> bool:
        try:
            fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
        except (BlockingIOError, PermissionError):
            return False
        return True

    def enter(self, source: str, stack: ExitStack) -> bool:
        """Takes a place until `stack` closes. False when there is none."""
        of_source = self._one_of(math.ceil(self._pool_size / (4 if source == EVERY_SOURCE else 3)), source)
        of_any = self._one_of(max(self._pool_size - 1, 1), "")
        return stack.enter_context(of_source) and stack.enter_context(of_any)
