"""Connections that are used again, on whichever database the tests run."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import DatabaseError, connection, connections, transaction

from core.databases import reuse
from core.models import Notice
from tests.support.programs import eventually

pytestmark = pytest.mark.usefixtures("transactional_db")


@pytest.fixture(autouse=True)
def shelf(db):
    connection.close()
    reuse.shelf.in_use = True
    yield reuse.shelf
    reuse.shelf.in_use = False
    connection.close()
    reuse.shelf._close_idle(for_s=0)


def used():
    """The driver's connection, after a query."""
    Notice.objects.exists()
    return connection.connection


def used_and_closed():
    try:
        return used()
    finally:
        connection.close()


def elsewhere(action):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(action).result()


def test_another_thread_gets_a_connection_only_once_it_is_given_back():
    mine = used()
    assert elsewhere(used_and_closed) is not mine
    reuse.rest()
    assert elsewhere(used_and_closed) is mine


def test_a_transaction_keeps_its_connection_through_a_rest():
    with transaction.atomic():
        Notice.objects.create(topic="kept")
        reuse.rest()
    assert Notice.objects.get().topic == "kept"


def test_a_connection_that_failed_or_is_in_a_transaction_is_not_used_again():
    failed = used()
    with pytest.raises(DatabaseError), connection.cursor() as cursor:
        cursor.execute("SELECT * FROM nowhere")
    connection.close()
    unfinished = used()
    assert unfinished is not failed
    connection.cursor().execute("BEGIN")
    Notice.objects.filter().update(topic="")
    connection.close()
    assert used() is not unfinished


def test_a_connection_that_the_server_ended_on_the_shelf_is_replaced():
    if connection.vendor != "postgresql":
        pytest.skip("SQLite has no server")
    mine = used()
    ended = elsewhere(used_and_closed)
    mine.execute("SELECT pg_terminate_backend(%s, 60000)", [ended.info.backend_pid])
    assert elsewhere(used_and_closed) is not ended


def test_an_idle_connection_is_closed_in_time(shelf, monkeypatch):
    monkeypatch.setattr(reuse, "KEEP_S", 0)
    assert used_and_closed() is not used_and_closed()


def test_past_the_limit_a_thread_waits_for_a_connection_and_in_the_end_opens_one(shelf, monkeypatch):
    monkeypatch.setattr(reuse, "AT_ONCE", 1)
    monkeypatch.setattr(reuse, "WAIT_S", 60)
    mine = used()
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(used_and_closed)
        eventually(lambda: shelf._changed._waiters, "the other thread to wait")
        connection.close()
        assert waiting.result() is mine
    monkeypatch.setattr(reuse, "WAIT_S", 0)
    assert used() is not elsewhere(used_and_closed)


def test_a_crowd_that_has_waited_long_is_still_let_in_a_few_at_a_time(shelf, monkeypatch):
    monkeypatch.setattr(reuse, "AT_ONCE", 2)
    monkeypatch.setattr(reuse, "WAIT_S", 0.05)
    everyone = threading.Barrier(8)

    def hold(_):
        used()
        since = shelf._borrowers[connections["default"]]
        everyone.wait(60)
        connection.close()
        return since

    with ThreadPoolExecutor(8) as threads:
        lent = sorted(threads.map(hold, range(8)))
    assert all(later >= earlier + reuse.WAIT_S for earlier, later in zip(lent, lent[2:], strict=False))


def test_a_fork_waits_for_another_threads_write_and_the_child_can_write(shelf, monkeypatch):
    monkeypatch.setattr(reuse, "WAIT_S", 60)
    writing = threading.Event()

    def write():
        with transaction.atomic():
            Notice.objects.create(topic="parent")
            writing.set()
            eventually(lambda: shelf._changed._waiters, "the fork to wait")
        connection.close()

    with ThreadPoolExecutor(1) as thread:
        written = thread.submit(write)
        writing.wait(60)
        if not (child := os.fork()):
            try:
                Notice.objects.create(topic="child")
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        written.result()
    assert list(Notice.objects.order_by("id").values_list("topic", flat=True)) == ["parent", "child"]
