"""The transport where there is a Redis."""

import queue
import threading
from collections.abc import Iterator
from contextlib import suppress

import redis
from django.conf import settings

from core.pubsub import TIMEOUTS

MAX_UNSENT = 1000


class PubSub:
    def __init__(self, url: str) -> None:
        self._client = redis.Redis.from_url(url, **TIMEOUTS)
        self._unsent: queue.Queue[tuple[str, str]] = queue.Queue(MAX_UNSENT)
        threading.Thread(target=self._keep_sending, daemon=True).start()

    def send(self, channel: str, key: str) -> None:
        with suppress(queue.Full):
            self._unsent.put_nowait((f"seconder.{channel}", key))

    def _keep_sending(self) -> None:
        while True:
            with suppress(redis.RedisError):
                self._client.publish(*self._unsent.get())

    def receive(self, channel: str) -> Iterator[str | None]:
        with suppress(redis.RedisError), self._client.pubsub() as subscription:
            subscription.subscribe(f"seconder.{channel}")
            while True:
                if message := subscription.get_message(timeout=60):
                    yield message["data"].decode() if message["type"] == "message" else None


def trouble() -> redis.RedisError | None:
    """Why Redis does not answer a ping, if it does not."""
    try:
        with redis.Redis.from_url(settings.REDIS_URL, **TIMEOUTS) as client:
            client.ping()
    except redis.RedisError as error:
        return error
    return None
