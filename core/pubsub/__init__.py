"""Wakes a subscriber in any process: through Redis where there is one, otherwise through named pipes.

A message has a key and no payload. Subscribers read the database again, and also poll it now and then, so a lost
message costs only time.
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

from core.pubsub.pipes import Pipes

TIMEOUT_S = 2
RECONNECT_AFTER_S = 1
# Without these, a frozen Redis hangs whoever talks to it.
TIMEOUTS: dict[str, Any] = {"socket_timeout": TIMEOUT_S, "socket_connect_timeout": TIMEOUT_S}

Callback = Callable[[], object]


class Transport(Hashable, Protocol):
    def send(self, channel: str, key: str) -> None: ...

    def receive(self, channel: str) -> Iterator[str | None]:
        """Keys, until the connection breaks. None on connecting, since any message may have been missed."""


class _Subscriber:
    """One thread receives a channel for the whole process."""

    def __init__(self, transport: Transport, channel: str) -> None:
        self.callbacks: dict[object, tuple[str, Callback]] = {}
        self._thread = threading.Thread(target=self._run, args=[transport, channel], daemon=True)
        self._unstarted = threading.Lock()

    @contextmanager
    def calling(self, callback: Callback, key: str) -> Iterator[None]:
        self.callbacks[handle := object()] = (key, callback)
        try:
            if self._unstarted.acquire(blocking=False):
                self._thread.start()
            yield
        finally:
            del self.callbacks[handle]

    def _run(self, transport: Transport, channel: str) -> None:
        while True:
            with suppress(OSError):
                for received in transport.receive(channel):
                    for key, callback in list(self.callbacks.values()):
                        if received in (key, None):
                            with suppress(RuntimeError):  # its event loop has just closed
                                callback()
            time.sleep(RECONNECT_AFTER_S)


@cache
def _connect(pid: int, url: str, data_dir: Path) -> Transport:
    """Keyed by process, because a thread does not survive a fork."""
    if not url:
        return Pipes(data_dir / "pubsub")
    from core.pubsub.redis_pubsub import PubSub  # Redis's client takes 9 MB

    return PubSub(url)


def _transport() -> Transport:
    return _connect(os.getpid(), settings.REDIS_URL, settings.DATA_DIR)


_subscriber = cache(_Subscriber)


def publish(channel: str, key: object = "") -> None:
    """Returns at once, whatever state Redis or the subscribers are in."""
    _transport().send(channel, str(key))


def _on_message(callback: Callback, channel: str, key: object) -> AbstractContextManager[None]:
    return _subscriber(_transport(), channel).calling(callback, str(key))


@contextmanager
def subscribe(channel: str, key: object = "") -> Iterator[Callable[[float], None]]:
    """Gives `wait(seconds)`, which returns early once a message has arrived since the last wait."""
    arrived = threading.Event()

    def wait(seconds: float) -> None:
        arrived.wait(seconds)
        arrived.clear()

    with _on_message(arrived.set, channel, key):
        yield wait


@contextmanager
def subscribe_async(channel: str, key: object = "") -> Iterator[Callable[[float], Awaitable[None]]]:
    """The same for a coroutine."""
    arrived, loop = asyncio.Event(), asyncio.get_running_loop()

    async def wait(seconds: float) -> None:
        timer = loop.call_later(seconds, arrived.set)
        try:
            await arrived.wait()
        finally:
            timer.cancel()
        arrived.clear()

    with _on_message(lambda: loop.call_soon_threadsafe(arrived.set), channel, key):
        yield wait
