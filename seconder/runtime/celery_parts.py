"""Two of Celery's parts, changed so that a worker gets over a killed child and a broker that was away."""

import fcntl
import logging
import tempfile
from typing import Any

from billiard import pool
from celery.concurrency import prefork
from celery.worker import consumer, state

logger = logging.getLogger(__name__)


class FileLock:
    """A lock among processes that is released when its holder dies."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lasts as long as the pool

    def acquire(self) -> None:
        fcntl.lockf(self._file, fcntl.LOCK_EX)

    __enter__ = acquire

    def __exit__(self, *error: object) -> None:
        fcntl.lockf(self._file, fcntl.LOCK_UN)


class _Pool(pool.Pool):
    _ctx: Any
    _inqueue: Any
    _outqueue: Any

    def _setup_queues(self) -> None:
        """Replaces billiard's private locks, because the crash drill kills children of the pool.

        An idle child holds one while it waits for work. billiard's stays locked, and the pool stops for ever.
        """
        super()._setup_queues()  # type: ignore[misc]
        if self._ctx.get_start_method() == "fork":  # no other way passes an open file on
            self._inqueue._rlock, self._outqueue._wlock = FileLock(), FileLock()


class Processes(prefork.TaskPool):
    BlockingPool = _Pool  # used with the folder broker; with Redis, each child has a pipe of its own


class Consumer(consumer.Consumer):
    def ensure_connected(self, conn: Any) -> Any:
        """Tries each second. Celery's pauses grow to 30 s, and the crash drill wants work moving by then."""
        logged: list[Exception] = []

        def log_once(error: Exception, pause_s: float) -> None:
            if not logged:
                logged.append(error)
                logger.warning("Waiting for the broker: %s", error)

        conn.ensure_connection(log_once, interval_start=1, interval_step=0, callback=state.maybe_shutdown)
        self.first_connection_attempt = False
        return conn
