"""Logs as Redis, nginx and a Python client write them, which are sparser and less tidy than made-up ones."""

from datetime import timedelta

import pytest

from tests.diagnosis.conftest import at

STARTING = [
    "# oO0OoO0OoO0Oo Redis is starting oO0OoO0OoO0Oo",
    "# Configuration loaded",
    "* Running mode=standalone, port=6379.",
    "# Server initialized",
    "# WARNING Memory overcommit must be enabled! Without it, a background save may fail",
    "* Ready to accept connections",
]
CHAINED = """ERROR could not count the visit
Traceback (most recent call last):
  File "connection.py", line 1, in _connect
ConnectionRefusedError: [Errno 111] Connection refused

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "app.py", line 9, in get
redis.exceptions.ConnectionError: Error 111 connecting to 10.0.0.7:6379. Connection refused."""
REFUSED = {"status": "down", "status_since": at(-1), "status_detail": "Connection refused"}


def redis(catalog, saves=(), **fields):
    lines = [(at(-30) + timedelta(milliseconds=20 * place), text) for place, text in enumerate(STARTING)]
    lines += [(at(minute), "* DB saved on disk") for minute in saves]
    catalog.write("redis", "".join(f"7:M {time:%d %b %Y %H:%M:%S.%f} {text}\n" for time, text in lines))
    catalog.add("redis", calm=None, **fields)


def nginx(catalog, failing, **fields):
    statuses = {tenth / 10: 500 if tenth / 10 >= failing else 200 for tenth in range(-300, 100)}
    line = '10.0.0.1 - - [{:%d/%b/%Y:%H:%M:%S} +0000] "GET / HTTP/1.1" {} 5 "-" "curl"\n'
    catalog.write("nginx", "".join(line.format(at(minute), status) for minute, status in statuses.items()))
    catalog.add("nginx", calm=None, **fields)


def test_a_dead_store_behind_an_app_behind_a_proxy(catalog):
    redis(catalog, **REFUSED)
    catalog.add("app", (CHAINED, -1, 10), calls=["redis"], calm=(-30, -1))
    nginx(catalog, -1, calls=["app"])
    result = catalog.rank("nginx")
    first = result["causes"][0]
    assert (first["service"], first["against_restart"], result["thin"]) == ("redis", None, False)
    assert [each["kind"] for each in first["evidence"]] == ["status", "blame"]
    assert sorted(result["victims"]) == ["app", "nginx"]


def test_a_log_of_start_up_lines_has_not_gone_silent(catalog):
    redis(catalog)
    catalog.add("app", calls=["redis"])
    assert catalog.rank("app")["causes"] == []


def test_a_sparse_log_s_end_is_dated_by_its_callers(catalog):
    redis(catalog, saves=range(-29, -2, 2), **REFUSED)
    catalog.add("app", (CHAINED, -1, 10), calls=["redis"])
    first = catalog.rank("app")["causes"][0]
    assert (first["service"], first["began"]) == ("redis", "2023-03-14T08:59:00Z")


@pytest.mark.parametrize(("saves", "hung"), [((), True), ((0,), False)])
def test_a_store_that_neither_answers_nor_logs_is_hung(catalog, saves, hung):
    redis(catalog, saves, **{**REFUSED, "status_detail": "The check ran out of time and was stopped"})
    catalog.add("app", (CHAINED, -1, 10), calls=["redis"])
    first = catalog.rank("app")["causes"][0]
    assert (first["service"], first["against_restart"] is None) == ("redis", hung)


def test_errors_that_nothing_explains_are_no_all_clear(catalog):
    catalog.add("app")
    nginx(catalog, -1, calls=["app"], health={"command": ["true"]})
    result = catalog.rank("nginx")
    assert (result["causes"], result["thin"]) == ([], True)


@pytest.mark.parametrize(("said", "proposed"), [("Connection refused", True), ("HTTP 503", False)])
def test_a_dead_front_door_silences_every_log(catalog, said, proposed):
    catalog.add("app", calm=(-30, 0))
    stale = ("ERROR connect() failed (111: Connection refused) while connecting to upstream", -30, -30)
    health = {"command": ["sh", "-c", f"echo {said}; exit 1"]}
    catalog.add("nginx", stale, calm=(-30, 0), calls=["app"], health=health)
    result = catalog.rank("nginx")
    first = result["causes"][0]
    assert (first["service"], first["against_restart"] is None, result["thin"]) == (
        "nginx",
        proposed,
        not proposed,
    )
