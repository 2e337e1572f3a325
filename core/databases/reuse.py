"""A long-running process keeps the connections that Django closes, for the next request or job.

Django opens one for each, which takes longer than most of them do. Its own pool is for PostgreSQL alone, is
closed by Celery after every job, and backs off for minutes from a server that was away.
"""

import os
import threading
import time
from typing import Any
from weakref import WeakKeyDictionary

from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper

# A new PostgreSQL server allows 100 in all. One that has been out for WAIT_S no longer counts, so that slow users can
# delay others but not stop them.
AT_ONCE = 16
WAIT_S = 2
KEEP_S = 30


class Shelf:
    def __init__(self) -> None:
        self.in_use = False
        self._afresh()

    def _afresh(self) -> None:
        self._changed = threading.Condition()
        self._idle: list[tuple[Any, float]] = []  # each with when it came back, the newest last
        self._borrowers: WeakKeyDictionary[Reusing, float] = WeakKeyDictionary()  # and since when
        self._front = threading.Lock()  # of the line, so that a newcomer cannot take a waiter's place

    def _room_in_s(self) -> float:
        lent = sorted(self._borrowers.values())
        return lent[-AT_ONCE] + WAIT_S - time.monotonic() if len(lent) >= AT_ONCE else 0

    def lend(self, borrower: "Reusing") -> Any:
        """A connection that still works; or None, and the borrower opens one."""
        with self._front, self._changed:
            while (seconds := self._room_in_s()) > 0:
                self._changed.wait(seconds)
            self._borrowers[borrower] = time.monotonic()
            while self._idle:
                kept, _ = self._idle.pop()
                if borrower.can_reuse(kept):
                    return kept
                kept.close()
        return None

    def take_back(self, borrower: "Reusing", kept: Any = None) -> None:
        with self._changed:
            self._borrowers.pop(borrower, None)
            if kept:
                self._idle.append((kept, time.monotonic()))
            self._close_idle(for_s=KEEP_S)
            self._changed.notify_all()

    def _close_idle(self, *, for_s: float) -> None:
        while self._idle and time.monotonic() - self._idle[0][1] >= for_s:
            self._idle.pop(0)[0].close()

    def before_fork(self) -> None:
        """A child that inherits an SQLite connection in mid-write finds the database locked for ever."""
        self._changed.acquire()
        mine = threading.get_ident()
        self._changed.wait_for(lambda: all(one.thread == mine for one in self._borrowers), WAIT_S)
        self._close_idle(for_s=0)


shelf = Shelf()
os.register_at_fork(
    before=shelf.before_fork, after_in_parent=lambda: shelf._changed.release(), after_in_child=shelf._afresh
)


class Reusing(BaseDatabaseWrapper):
    thread = 0

    def can_reuse(self, kept: Any) -> bool:
        """Whether the driver's connection is open and outside any transaction. It asks nothing of the server."""
        raise NotImplementedError

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        self.thread = threading.get_ident()
        try:
            return (shelf.in_use and shelf.lend(self)) or super().get_new_connection(conn_params)
        except BaseException:
            shelf.take_back(self)
            raise

    def _close(self) -> None:
        sound = not (self.errors_occurred or self.in_atomic_block)
        if shelf.in_use and sound and self.can_reuse(self.connection):
            shelf.take_back(self, self.connection)
            return
        try:
            super()._close()  # type: ignore[misc]
        finally:
            shelf.take_back(self)


def rest() -> None:
    """Before a wait: lets others have this thread's connection meanwhile."""
    if shelf.in_use and not connection.in_atomic_block:
        connection.close()
