"""The faults. Each is a context manager: leaving it clears up whatever Seconder has not cured."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial

import psycopg
import redis

from benchmarks.game_day.estate import CONFIG, WORKERS, Estate
from benchmarks.game_day.installation import Installation
from benchmarks.game_day.people import Users

FLAPS = 8
FLAP_S = 5


@dataclass
class Day:
    estate: Estate
    seconder: Installation
    users: Users


@dataclass(frozen=True)
class Fault:
    inject: Callable[[Day], AbstractContextManager[None]]
    cause: str | None
    remedy: str | None = None  # the action on the cause. With none, the right result is no proposal
    most_messages: int | None = None  # in one channel
    watched_s: float = 45  # after the alert, if nothing is proposed


@contextmanager
def _release(day: Day, app: str, flaw: str) -> Iterator[None]:
    good = day.estate.read(f"{app}.version")
    day.seconder.report_change(app, "deploy", "1.1")
    day.estate.release(app, "1.1", flaw)
    yield
    if day.estate.read(f"{app}.version") != good:
        day.seconder.report_change(app, "rollback", good)
        day.estate.release(app, good)


@contextmanager
def _take_every_connection(day: Day) -> Iterator[None]:
    stopped = threading.Event()

    def hoard() -> None:
        with ExitStack() as held:
            while not stopped.wait(0.02):
                with suppress(psycopg.OperationalError):
                    while True:
                        held.callback(psycopg.connect(day.estate.database_url("reports")).close)
                stopped.wait(1)

    (thread := threading.Thread(target=hoard, daemon=True)).start()
    yield
    stopped.set()
    thread.join()


@contextmanager
def _hold_a_lock(day: Day) -> Iterator[None]:
    connection = psycopg.connect(day.estate.database_url("reports"))
    connection.execute("LOCK TABLE orders")
    yield
    connection.close()


@contextmanager
def _fill_redis(day: Day) -> Iterator[None]:
    with redis.Redis(port=day.estate.ports["cache"]) as cache:
        cache.set("export", "x" * 8_000_000)
        cache.config_set("maxmemory", "8mb")
        yield
        cache.config_set("maxmemory", "0")
        cache.delete("export")


@contextmanager
def _signal(day: Day, name: str, signal: str) -> Iterator[None]:
    day.estate.control("signal", signal, name)
    yield
    day.estate.control("signal", "CONT", name)
    day.estate.control("start", name)


@contextmanager
def _overload(day: Day) -> Iterator[None]:
    day.users.searches = 6
    yield
    day.users.searches = 0
    if day.estate.read("shop.workers") != str(WORKERS["shop"]):
        day.estate.control("set", "shop", "workers", str(WORKERS["shop"]))
        day.seconder.report_change("shop", "scale", str(WORKERS["shop"]))


@contextmanager
def _break_the_configuration(day: Day) -> Iterator[None]:
    """By hand, so nothing reports it as a change."""
    day.estate.write("billing.toml", "currency = EUR\n")
    yield
    day.estate.write("billing.toml", CONFIG)


@contextmanager
def _flap(day: Day) -> Iterator[None]:
    def flap() -> None:
        for turn in range(2 * FLAPS):
            day.estate.write("billing.noise", str(1 - turn % 2))
            time.sleep(FLAP_S)

    (thread := threading.Thread(target=flap, daemon=True)).start()
    yield
    thread.join()


@contextmanager
def _false_alarm(day: Day) -> Iterator[None]:
    day.estate.write("shop.noise", "1")
    yield
    day.estate.write("shop.noise", "0")


FAULTS = {
    "bad-deploy": Fault(partial(_release, app="shop", flaw="bug"), "shop", "rollback_service"),
    "killed": Fault(partial(_signal, name="billing", signal="KILL"), "billing", "restart_service"),
    "lock": Fault(_hold_a_lock, "orders-db", "terminate_database_session"),
    "false-alarm": Fault(_false_alarm, None),
    "redis-memory": Fault(_fill_redis, "cache"),
    "slow-deploy": Fault(partial(_release, app="billing", flaw="slow"), "billing", "rollback_service"),
    "frozen": Fault(partial(_signal, name="shop", signal="STOP"), "shop", "restart_service"),
    "connections": Fault(_take_every_connection, "orders-db"),
    "bad-config": Fault(_break_the_configuration, "billing"),
    "two-alerts": Fault(partial(_signal, name="cache", signal="KILL"), "cache", "restart_service"),
    "overload": Fault(_overload, "shop", "scale_service"),
    "flapping": Fault(_flap, None, most_messages=4, watched_s=2 * FLAPS * FLAP_S),
}
