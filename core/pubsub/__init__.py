"""Wakes a listener in any process: through Redis where there is one, otherwise through named pipes.

A ring says only "look". Every listener also looks unasked now and then, so one that is lost costs only time.
"""

import asyncio
import os
import threading
import time
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from django.conf import settings
from django.utils.module_loading import import_string

from core.pubsub.pipes import Pipes

TIMEOUT_S = 2
RECONNECT_AFTER_S = 1
# Without these, a frozen Redis hangs whoever talks to it.
TIMEOUTS: dict[str, Any] = {"socket_timeout": TIMEOUT_S, "socket_connect_timeout": TIMEOUT_S}

Wake = Callable[[], object]


class Line(Hashable, Protocol):
    def send(self, channel: str, word: str) -> None: ...

    def words(self, channel: str) -> Iterator[str | None]:
        """Until the line breaks. None on connecting: anything may have been missed."""


class _Ear:
    """One thread hears a channel for the whole process."""

    def __init__(self, line: Line, channel: str) -> None:
        self.waiting: dict[object, tuple[str, Wake]] = {}
        self._thread = threading.Thread(target=self._keep_hearing, args=[line, channel], daemon=True)
        self._unstarted = threading.Lock()

    @contextmanager
    def waking(self, wake: Wake, word: str) -> Iterator[None]:
        self.waiting[key := object()] = (word, wake)
        try:
            if self._unstarted.acquire(blocking=False):
                self._thread.start()
            yield
        finally:
            del self.waiting[key]

    def _keep_hearing(self, line: Line, channel: str) -> None:
        while True:
            with suppress(OSError):
                for heard in line.words(channel):
                    for word, wake in list(self.waiting.values()):
                        if heard in (word, None):
                            with suppress(RuntimeError):  # its event loop has just closed
                                wake()
            time.sleep(RECONNECT_AFTER_S)


# Both keyed by process, because a thread does not survive a fork.
@cache
def _line(pid: int, url: str, data_dir: Path) -> Line:
    line: Line = import_string("core.pubsub.redis_pubsub.PubSub")(url) if url else Pipes(data_dir / "bells")
    return line


_ear = cache(_Ear)


def ring(channel: str, word: object = "") -> None:
    """Returns at once, whatever state Redis or the listeners are in."""
    _line(os.getpid(), settings.REDIS_URL, settings.DATA_DIR).send(channel, str(word))


def _listening(wake: Wake, channel: str, word: object) -> AbstractContextManager[None]:
    """Meanwhile, each such ring calls `wake`, on another thread."""
    ear = _ear(_line(os.getpid(), settings.REDIS_URL, settings.DATA_DIR), channel)
    return ear.waking(wake, str(word))


@contextmanager
def subscribe(channel: str, word: object = "") -> Iterator[Callable[[float], None]]:
    """Gives a `time.sleep` that a ring cuts short, and that one since the last wait skips."""
    rung = threading.Event()

    def wait(seconds: float) -> None:
        rung.wait(seconds)
        rung.clear()

    with _listening(rung.set, channel, word):
        yield wait


@contextmanager
def subscribe_async(channel: str, word: object = "") -> Iterator[Callable[[float], Awaitable[None]]]:
    """The same for `asyncio.sleep`."""
    rung, loop = asyncio.Event(), asyncio.get_running_loop()

    async def wait(seconds: float) -> None:
        timer = loop.call_later(seconds, rung.set)
        try:
            await rung.wait()
        finally:
            timer.cancel()
        rung.clear()

    with _listening(lambda: loop.call_soon_threadsafe(rung.set), channel, word):
        yield wait
