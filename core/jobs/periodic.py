"""Tasks that run again and again, each on a thread."""

import logging
import os
import threading
import time
from collections.abc import Callable

from django.db import connection

from core.outages import OUTAGE

logger = logging.getLogger(__name__)

keep_connections = False  # between the runs of a repeated task
_running: list[threading.Lock] = []  # one for each task, held while it runs
_paused: list[threading.Lock] = []


def _pause() -> None:
    """A child that inherits an open SQLite connection finds the database locked for ever."""
    _paused[:] = _running
    for lock in _paused:
        lock.acquire()


def _resume() -> None:
    for lock in _paused:
        lock.release()


os.register_at_fork(before=_pause, after_in_parent=_resume, after_in_child=_running.clear)


class PeriodicTask:
    def __init__(self, action: Callable[[], object]) -> None:
        self.action = action
        self.name = f"{action.__module__}.{getattr(action, '__qualname__', action)}"
        self._in_outage = False

    def run_once(self, *, keep_connection: bool = False) -> None:
        try:
            self.action()
        except OUTAGE as error:
            if not self._in_outage:  # once, or the log would fill while the database is away
                logger.warning("%s waits for the database: %s", self.name, " ".join(str(error).split()))
            self._in_outage = True
        except Exception:
            if threading.main_thread().is_alive():  # otherwise it failed because the process is ending
                logger.exception("%s failed, and will be tried again", self.name)
        else:
            self._in_outage = False
        if not keep_connection:
            connection.close()


def repeat(task: Callable[[], object], *, every_s: float, wait_first: bool = False) -> None:
    """Runs `task` again and again on a thread of its own, whatever it raises, until the process ends."""
    periodic = PeriodicTask(task)
    _running.append(lock := threading.Lock())

    def loop() -> None:
        time.sleep(every_s if wait_first else 0)
        while True:
            with lock:
                periodic.run_once(keep_connection=keep_connections)
            time.sleep(every_s)

    threading.Thread(target=loop, daemon=True).start()
