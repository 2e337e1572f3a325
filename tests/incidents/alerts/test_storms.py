"""Many alerts, many deliveries, and a database that cannot keep up."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext

from agent.models import Conversation, Turn
from audit.recording import audited
from incidents.alerts import drafts, intake, webhooks
from incidents.alerts.models import Alert
from incidents.models import Incident
from tests.support import factories
from tests.support.alerts import alert, delivery, storm
from tests.support.target import propose_restart, sign

pytestmark = pytest.mark.usefixtures("transactional_db")


def on_own_connection(function, *args):
    try:
        return function(*args)
    finally:
        connection.close()


def before_chunk(monkeypatch, number, action):
    """Runs `action` once, when `number` chunks have been stored."""
    begun = []

    def transaction():
        begun.append(True)
        if len(begun) == number + 1:
            action()
        return audited()

    monkeypatch.setattr(intake, "audited", transaction)


def test_simultaneous_deliveries_add_nothing(monitor, settings):
    settings.AGENT_AUTO_INVESTIGATE = True
    bodies = [delivery(alert(), alert(pod=str(number % 4)), alert(service=None)) for number in range(12)]
    start = threading.Barrier(len(bodies))

    def deliver(body):
        start.wait(60)
        return on_own_connection(monitor.deliver, body)

    with ThreadPoolExecutor(len(bodies)) as pool:
        list(pool.map(deliver, bodies))
    assert sorted(incident.alerts.count() for incident in Incident.objects.all()) == [1, 5]
    assert (Conversation.objects.count(), Turn.objects.count()) == (2, 2)
    assert factories.events("incident") == ["incident.opened"] * 2


def test_a_proposal_is_signed_in_the_middle_of_a_storm(monitor, engineer, approver, monkeypatch):
    proposal, stored = propose_restart(engineer), []

    def sign_elsewhere():
        with ThreadPoolExecutor(1) as pool:
            pool.submit(on_own_connection, sign, approver, proposal).result()
            stored.append(pool.submit(on_own_connection, Alert.objects.count).result())

    before_chunk(monkeypatch, 30, sign_elsewhere)
    assert monitor.deliver(storm())["accepted"] == 6000
    proposal.refresh_from_db()
    assert (proposal.status, stored) == ("approved", [3000])
    assert Incident.objects.get().alerts.count() == 6000
    assert factories.events("incident") == ["incident.opened"]


def test_queries_go_by_chunks_not_by_alerts(monitor):
    chunks = 4
    for fields in ({}, {}, {"end": 5}, {"start": 10}):
        with CaptureQueriesContext(connection) as queries:
            monitor.deliver(storm(chunks * drafts.CHUNK_ALERTS, **fields))
        assert len(queries) <= 25 * chunks
    assert Alert.objects.count() == 2 * chunks * drafts.CHUNK_ALERTS


def test_listing_incidents_takes_the_same_queries_however_many_there_are(monitor, incidents):
    def queries_with(count):
        monitor.send(*(alert(service=f"unlisted-{number}") for number in range(count)))
        with CaptureQueriesContext(connection) as queries:
            assert len(incidents()) == count
        return len(queries)

    incidents()  # a token's first use is recorded
    assert queries_with(1) == queries_with(25)


def test_a_storm_that_broke_off_is_finished_by_sending_it_again(monitor, monkeypatch, settings):
    def fail():
        raise OperationalError("database or disk is full")

    settings.AGENT_AUTO_INVESTIGATE = True
    before_chunk(monkeypatch, 5, fail)
    assert monitor.post(storm(700)).status_code == 503
    assert (Alert.objects.count(), Turn.objects.count()) == (500, 0)
    monitor.deliver(storm(700))
    assert (Incident.objects.get().alerts.count(), Turn.objects.count()) == (700, 1)


@contextmanager
def locked_database():
    """Another connection holds the lock, and this one waits for it only briefly."""
    held, done = threading.Event(), threading.Event()

    def hold():
        with audited():
            held.set()
            done.wait(60)

    with connection.cursor() as cursor:
        cursor.execute("PRAGMA busy_timeout=20" if connection.vendor == "sqlite" else "SET lock_timeout=20")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(on_own_connection, hold)
        try:
            assert held.wait(60)
            yield
        finally:
            done.set()
            connection.close()


@pytest.mark.parametrize("route", ["alertmanager/", "alertmanager"])
def test_a_locked_database_answers_503(monitor, route):
    with locked_database():
        answer = monitor.post(delivery(alert()), route)
    assert (answer.status_code, answer.json()["code"], answer["Retry-After"]) == (503, "unavailable", "5")
    monitor.send(alert())
    assert Alert.objects.count() == 1


def test_a_delivery_that_finds_no_place_answers_503(monitor, monkeypatch):
    monkeypatch.setattr(webhooks, "_slots", threading.BoundedSemaphore(1))
    monkeypatch.setattr(webhooks, "WAIT_S", 0.01)
    answers = []
    before_chunk(monkeypatch, 0, lambda: answers.append(monitor.post(delivery(alert(pod="2"))).status_code))
    monitor.send(alert())
    assert answers == [503]
    assert monitor.post(b"{").status_code == 400
    monitor.send(alert(pod="2"))
