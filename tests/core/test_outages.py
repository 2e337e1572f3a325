"""A database that is away for a while. tests/system/test_crashes.py does the same to a real one."""

import sqlite3
import threading
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.db import OperationalError, connection, transaction
from django.utils import timezone

from agent.models import Turn
from agent.runtime.store import TurnStore
from approvals import execution
from approvals.models import Execution
from core import outages
from core.jobs import work
from core.jobs.periodic import PeriodicTask
from core.web import live
from tests.support import factories
from tests.support.models import Say
from tests.support.target import propose_restart, sign

pytestmark = pytest.mark.usefixtures("transactional_db")


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(outages, "TRY_EVERY_S", 0)


@contextmanager
def away():
    def refuse(*args):
        raise OperationalError("the server closed\n  the connection")

    with connection.execute_wrapper(refuse):
        yield


def fail_first(monkeypatch, owner, name, times=1):
    real, failures = getattr(owner, name), [OperationalError("gone")] * times

    def flaky(*args, **options):
        if failures:
            raise failures.pop()
        return real(*args, **options)

    monkeypatch.setattr(owner, name, flaky)


def test_an_outcome_waits_for_the_database(engineer, approver, target, workers, monkeypatch):
    proposal = sign(approver, propose_restart(engineer))
    fail_first(monkeypatch, execution, "_conclude", times=3)
    workers.drain()
    proposal.refresh_from_db()
    assert (proposal.status, target.restarts) == ("succeeded", 1)


def test_waiting_has_an_end(db, monkeypatch):
    monkeypatch.setattr(outages, "WAIT_OUT_S", 0)
    with away(), pytest.raises(OperationalError):
        outages.wait_out(Turn.objects.count)


def test_a_turn_carries_on_and_does_not_blame_its_model(engineer, model, workers, monkeypatch, settings):
    settings.AGENT_MAX_RETRIES = 0
    fail_first(monkeypatch, TurnStore, "append")
    api = factories.api(engineer)
    url = f"/api/v1/conversations/{api.post('/api/v1/conversations/').json()['id']}/"
    api.post(f"{url}messages/", {"text": "Hello"}, content_type="application/json")
    workers.drain()
    assert Turn.objects.values_list("ending", "attempts", "notice").get() == ("answered", 2, "")
    assert api.get(url).json()["messages"][-1]["text"] == "Done."


def test_a_draft_that_cannot_be_stored_costs_the_turn_nothing(chat, model, monkeypatch):
    tried = threading.Event()

    def show(*args, **fields):
        tried.set()
        raise OperationalError("gone")

    monkeypatch.setattr(TurnStore, "show", show)
    model.will(Say("It is down.", pause=tried))
    assert chat.say("Hello").answers == ["It is down."]
    assert tried.is_set()
    assert Turn.objects.values_list("ending", "attempts", "notice").get() == ("answered", 1, "")


@pytest.fixture
def lapsed(engineer, approver, target):
    claimed = work.claim(Execution, sign(approver, propose_restart(engineer)).execution.pk)
    Execution.objects.update(check_at=timezone.now() - timedelta(minutes=1))
    return work.held(claimed)


def test_after_an_outage_workers_get_time_to_renew(lapsed, monkeypatch):
    clock = [0]
    monkeypatch.setattr(work, "monotonic", lambda: clock[0])
    sweeper = work.Sweeper()
    sweeper.sweep()
    clock[0] += work.GRACE_S
    with away(), pytest.raises(OperationalError):
        sweeper.sweep()
    sweeper.sweep()
    assert lapsed.exists()
    clock[0] += work.GRACE_S
    sweeper.sweep()
    assert not lapsed.exists()


def test_a_row_that_cannot_be_taken_back_does_not_stop_the_sweep(lapsed, monkeypatch, caplog):
    fail_first(monkeypatch, execution, "give_up")
    with pytest.raises(OperationalError):
        work.sweep()
    monkeypatch.setattr(Execution, "recoverer", "math.sqrt")
    work.sweep()
    assert "could not be taken back" in caplog.text


def test_a_periodic_task_tells_of_each_outage_once_and_of_every_other_failure(db, caplog):
    task = PeriodicTask(live.prune)
    for _ in range(2):
        with away():
            task.run_once()
            task.run_once()
        task.run_once()
    assert (
        caplog.messages
        == ["core.web.live.prune waits for the database: the server closed the connection"] * 2
    )
    PeriodicTask(lambda: 1 / 0).run_once()
    assert "ZeroDivisionError" in caplog.text


def test_a_periodic_task_holds_no_connection_between_runs(db):
    PeriodicTask(live.prune).run_once()
    assert connection.connection is None


def test_a_lost_notice_fails_only_a_change_that_it_takes_with_it(db):
    with away():
        live.announce("incidents")
    with transaction.atomic(), away(), pytest.raises(OperationalError):
        live.announce("incidents")


def test_pages_and_the_api_say_that_the_database_is_away(engineer):
    api, browser = factories.api(engineer), factories.browser(engineer)
    browser.raise_request_exception = False  # its sign-in is checked before any view
    with away():
        answer, page = api.get("/api/v1/incidents/"), browser.get("/incidents/")
    assert (answer.status_code, answer.json()["code"], answer["Retry-After"]) == (503, "unavailable", "5")
    assert page.status_code == 503
    assert "database is away" in page.text


def test_a_full_disk_is_named():
    small = sqlite3.connect(":memory:")
    small.execute("PRAGMA max_page_count = 1")
    with pytest.raises(sqlite3.OperationalError) as full:
        small.execute("CREATE TABLE anything (at_all)")
    small.close()
    error = OperationalError()
    error.__cause__ = full.value
    assert outages.explain(error).code == "disk_full"
