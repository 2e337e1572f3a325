"""Wakes a listener in any process: through Redis where there is one, otherwise through named pipes.

A ring says only "look". Every listener also looks unasked now and then, so one that is lost costs only time.
"""

import asyncio
import atexit
import os
import queue
import secrets
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from errno import ENXIO
from functools import cache
from pathlib import Path
from typing import Any

import redis
from django.conf import settings

TIMEOUT_S = 2
RECONNECT_AFTER_S = 1
MAX_UNSENT = 1000
# Without these, a frozen Redis hangs whoever talks to it.
TIMEOUTS: dict[str, Any] = {"socket_timeout": TIMEOUT_S, "socket_connect_timeout": TIMEOUT_S}

Wake = Callable[[], object]


class _Redis:
    def __init__(self, url: str) -> None:
        self._client = redis.Redis.from_url(url, **TIMEOUTS)
        self._unsent: queue.Queue[tuple[str, str]] = queue.Queue(MAX_UNSENT)
        threading.Thread(target=self._keep_sending, daemon=True).start()

    def send(self, channel: str, word: str) -> None:
        with suppress(queue.Full):
            self._unsent.put_nowait((f"seconder.{channel}", word))

    def _keep_sending(self) -> None:
        while True:
            with suppress(redis.RedisError):
                self._client.publish(*self._unsent.get())

    def words(self, channel: str) -> Iterator[str | None]:
        with self._client.pubsub() as ear:
            ear.subscribe(f"seconder.{channel}")
            while True:
                if message := ear.get_message(timeout=60):
                    yield message["data"].decode() if message["type"] == "message" else None


class _Pipes:
    """Each listening process has a pipe in the folder, and a ring is written to all of its channel's."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def send(self, channel: str, word: str) -> None:
        with suppress(OSError):
            for name in os.listdir(self._folder):  # noqa: PTH208 - several times faster
                if name.startswith(f"{channel}."):
                    self._write(f"{self._folder}/{name}", f"{word}\n".encode())

    def _write(self, path: str, line: bytes) -> None:
        try:
            pipe = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
            try:
                os.write(pipe, line)
            finally:
                os.close(pipe)
        except OSError as error:
            if error.errno == ENXIO:  # its listener was killed
                Path(path).unlink(missing_ok=True)

    def words(self, channel: str) -> Iterator[str | None]:
        self._folder.mkdir(exist_ok=True)
        draft = self._folder / secrets.token_hex(8)
        os.mkfifo(draft, 0o600)
        # Open before it has its name, or it would pass for a dead one's. For writing too, so that it never ends.
        with os.fdopen(os.open(draft, os.O_RDWR), encoding="ascii") as pipe:
            atexit.register(draft.rename(draft.with_name(f"{channel}.{draft.name}")).unlink, missing_ok=True)
            yield None
            for line in pipe:
                yield line.rstrip("\n")


class _Ear:
    """One thread hears a channel for the whole process."""

    def __init__(self, line: _Redis | _Pipes, channel: str) -> None:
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

    def _keep_hearing(self, line: _Redis | _Pipes, channel: str) -> None:
        while True:
            with suppress(redis.RedisError, OSError):
                for heard in line.words(channel):  # None on connecting: anything may have been missed
                    for word, wake in list(self.waiting.values()):
                        if heard in (word, None):
                            with suppress(RuntimeError):  # its event loop has just closed
                                wake()
            time.sleep(RECONNECT_AFTER_S)


# Both keyed by process, because a thread does not survive a fork.
@cache
def _line(pid: int, url: str, data_dir: Path) -> _Redis | _Pipes:
    return _Redis(url) if url else _Pipes(data_dir / "bells")


_ear = cache(_Ear)


def ring(channel: str, word: object = "") -> None:
    """Returns at once, whatever state Redis or the listeners are in."""
    _line(os.getpid(), settings.REDIS_URL, settings.DATA_DIR).send(channel, str(word))


def _listening(wake: Wake, channel: str, word: object) -> AbstractContextManager[None]:
    """Meanwhile, each such ring calls `wake`, on another thread."""
    ear = _ear(_line(os.getpid(), settings.REDIS_URL, settings.DATA_DIR), channel)
    return ear.waking(wake, str(word))


def answers() -> bool:
    with suppress(redis.RedisError), redis.Redis.from_url(settings.REDIS_URL, **TIMEOUTS) as client:
        return bool(client.ping())
    return False


@contextmanager
def naps(channel: str, word: object = "") -> Iterator[Callable[[float], None]]:
    """Gives a `time.sleep` that a ring cuts short, and that one since the last nap skips."""
    rung = threading.Event()

    def nap(seconds: float) -> None:
        rung.wait(seconds)
        rung.clear()

    with _listening(rung.set, channel, word):
        yield nap


@contextmanager
def async_naps(channel: str, word: object = "") -> Iterator[Callable[[float], Awaitable[None]]]:
    """The same for `asyncio.sleep`."""
    rung, loop = asyncio.Event(), asyncio.get_running_loop()

    async def nap(seconds: float) -> None:
        timer = loop.call_later(seconds, rung.set)
        try:
            await rung.wait()
        finally:
            timer.cancel()
        rung.clear()

    with _listening(lambda: loop.call_soon_threadsafe(rung.set), channel, word):
        yield nap
