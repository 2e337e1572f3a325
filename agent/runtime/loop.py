"""One event loop runs ADK for all of a process's turns, so they share the model's client and its connections.

The ORM refuses to work on a loop. So each turn's own thread, which would only wait, does its database work.
"""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextvars import ContextVar
from functools import cache
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeVar

from core import pool

P = ParamSpec("P")
T = TypeVar("T")

_tasks: ContextVar[SimpleQueue[Callable[[], None] | None]] = ContextVar("tasks")


@cache
def _loop(pid: int) -> asyncio.AbstractEventLoop:
    """Keyed by process, because a thread does not survive a fork."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


_starting = threading.Lock()


def run(main: Coroutine[Any, Any, T]) -> T:
    """Meanwhile this thread holds a connection only while `in_database` has work for it."""
    tasks: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
    _tasks.set(tasks)
    with _starting:
        running = asyncio.run_coroutine_threadsafe(main, _loop(os.getpid()))
    running.add_done_callback(lambda _: tasks.put(None))
    while True:
        pool.release()
        if not (task := tasks.get()):
            return running.result()
        task()


async def in_database(action: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """A turn's actions run in order. One that has begun is finished, even if its caller is cancelled."""
    outcome: Future[T] = Future()

    def task() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(action(*args, **kwargs))
            except Exception as error:
                outcome.set_exception(error)

    _tasks.get().put(task)
    return await asyncio.wrap_future(outcome)
