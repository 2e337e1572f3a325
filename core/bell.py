"""Wakes every web process, through Redis. A ring says only "look", so one that is lost costs only time."""

import asyncio
import os
import threading
from contextlib import suppress
from functools import cache
from typing import Any

import redis
import redis.asyncio
from django.conf import settings

CHANNEL = "seconder.notices"
TIMEOUT_S = 2
RECONNECT_AFTER_S = 1
# Without these, a frozen Redis hangs whoever talks to it.
TIMEOUTS: dict[str, Any] = {"socket_timeout": TIMEOUT_S, "socket_connect_timeout": TIMEOUT_S}


def answers() -> bool:
    with suppress(redis.RedisError), redis.Redis.from_url(settings.REDIS_URL, **TIMEOUTS) as client:
        return bool(client.ping())
    return False


def ring() -> None:
    """Returns at once, whatever state Redis is in."""
    _ringer(os.getpid(), settings.REDIS_URL).set()


@cache
def _ringer(pid: int, url: str) -> threading.Event:
    """Keyed by process, because a thread does not survive a fork."""
    wanted, client = threading.Event(), redis.Redis.from_url(url, **TIMEOUTS)

    def loop() -> None:
        while True:
            wanted.wait()
            wanted.clear()
            with suppress(redis.RedisError):
                client.publish(CHANNEL, "")

    threading.Thread(target=loop, daemon=True).start()
    return wanted


async def listen(rung: asyncio.Event) -> None:
    """Until cancelled, sets `rung` at each ring, and on connecting, for what may have been missed."""
    while True:
        with suppress(redis.RedisError):
            client = redis.asyncio.Redis.from_url(settings.REDIS_URL, **TIMEOUTS)
            async with client, client.pubsub() as ear:
                await ear.subscribe(CHANNEL)
                while True:
                    if await ear.get_message(timeout=60):
                        rung.set()
        await asyncio.sleep(RECONNECT_AFTER_S)
