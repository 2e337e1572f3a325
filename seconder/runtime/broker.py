"""Celery's configuration: Redis where there is one, otherwise a folder."""

import os
import socket
import time
import uuid
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from celery import Celery, current_app
from django.conf import settings
from kombu.transport import filesystem
from kombu.utils.json import dumps, loads

from core import pubsub

POLL_EVERY_S = 1
# A waiting worker sends nothing, so only probes can show that Redis's machine is gone.
_PROBES = {"TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 2, "TCP_KEEPCNT": 3}


class FolderChannel(filesystem.Channel):
    """Overrides two private methods, for the crash drill's killed publishers and a full disk.

    kombu's own can leave or read half a message. Here a file appears whole, by a rename.
    """

    # kombu's two base classes name these parameters differently.
    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:  # type: ignore[override]
        folder = Path(self.data_folder_out)
        draft = folder / f"{uuid.uuid4().hex}.draft"
        try:
            draft.write_text(dumps(message))
            draft.rename(folder / f"{time.time_ns()}_{draft.stem}.{queue}.msg")
        finally:
            draft.unlink(missing_ok=True)  # what a full disk cut short
        pubsub.publish(f"queue-{queue}")

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for name in sorted(entry.name for entry in os.scandir(self.data_folder_in)):
            if name.endswith(f".{queue}.msg"):
                path = Path(self.data_folder_in, name)
                try:
                    text = path.read_text()
                    path.unlink()
                    return loads(text)
                except (FileNotFoundError, ValueError):
                    continue  # another worker took it, or a power cut emptied it; the sweep covers both
        raise Empty


class FolderTransport(filesystem.Transport):
    Channel = FolderChannel

    def drain_events(self, connection: Any, timeout: float | None = None, **kwargs: Any) -> None:
        """Delivers one message. It waits on pubsub, where kombu's own would poll."""
        [queue] = current_app.amqp.queues.consume_from  # a worker has one
        with pubsub.subscribe(f"queue-{queue}") as wait:
            for pause_s in (min(timeout or POLL_EVERY_S, POLL_EVERY_S), 0):
                with suppress(TimeoutError):
                    super().drain_events(connection, timeout=0)
                    return
                wait(pause_s)
        raise TimeoutError


def connect() -> Celery:
    app = Celery("seconder")
    app.set_default()
    app.conf.update(
        task_ignore_result=True,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )
    if settings.REDIS_URL:
        app.conf.update(
            broker_url=settings.REDIS_URL,
            worker_prefetch_multiplier=1,
            worker_proc_alive_timeout=60,  # after the usual 4 s, a busy machine kills children as they start
            broker_transport_options={
                **pubsub.TIMEOUTS,
                "socket_keepalive": True,
                "socket_keepalive_options": {
                    getattr(socket, name): value for name, value in _PROBES.items() if hasattr(socket, name)
                },
                "max_retries": 0,
            },
        )
        return app
    queue = settings.DATA_DIR / "queue"
    with suppress(OSError):  # a command that only reads must work in a full or read-only folder
        queue.mkdir(exist_ok=True)
    app.conf.update(
        broker_url="filesystem://localhost",
        broker_transport=f"{__name__}:FolderTransport",
        # No limit: on a polled transport, a worker that reaches its limit stalls for two seconds.
        worker_prefetch_multiplier=0,
        broker_transport_options={
            "data_folder_in": str(queue),
            "data_folder_out": str(queue),
            "control_folder": str(queue / "control"),
        },
    )
    return app
