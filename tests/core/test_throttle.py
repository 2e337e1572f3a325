from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from django.db import OperationalError, connection

from core.models import Usage
from core.web import throttle
from tests.support import factories
from tests.support.target import RATIONALE, propose_restart

SERVICES = "/api/v1/services/"


@pytest.fixture
def clock(monkeypatch, settings):
    """Twenty seconds into a minute that allows two requests."""
    settings.API_REQUESTS_PER_MINUTE = 2
    now = SimpleNamespace(time=lambda: 6020)
    monkeypatch.setattr(throttle, "time", now)
    monkeypatch.setattr(throttle, "meter", throttle.Meter())
    return now


def statuses(client, times):
    return [client.get(SERVICES).status_code for _ in range(times)]


def test_one_person_waits_for_the_next_minute_whichever_token_they_use(clock, engineer, approver, settings):
    assert statuses(factories.api(engineer), 2) == [200, 200]
    other_token = factories.api(engineer)
    refused = other_token.get(SERVICES)
    assert (refused.status_code, refused.json()["code"], refused["Retry-After"]) == (429, "throttled", "40")
    assert statuses(factories.api(approver), 1) == [200]
    clock.time = lambda: 6060
    assert statuses(other_token, 3) == [200, 200, 429]
    settings.API_REQUESTS_PER_MINUTE = 0
    assert statuses(other_token, 1) == [200]


def test_someone_over_the_limit_can_still_post_alerts_sign_and_freeze(clock, engineer, target):
    proposal = propose_restart(engineer)
    busy = factories.api(factories.user("busy", "approver", "sender", "engineer"))
    assert statuses(busy, 3)[-1] == 429
    [listed] = busy.get("/api/v1/proposals/?status=pending").json()["results"]
    digest = busy.get(f"/api/v1/proposals/{listed['id']}/").json()["digest"]
    answers = [
        busy.post(f"/api/v1/proposals/{proposal.pk}/approve/", {"rationale": RATIONALE, "digest": digest}),
        busy.post("/api/v1/alerts/generic/", {"title": "Down"}),
        busy.post("/api/v1/changes/", {"service": "inventory"}),
        busy.post("/api/v1/freezes/", {"reason": RATIONALE}),
        busy.post("/api/v1/proposals/", {}),
        busy.get("/api/v1/changes/"),
    ]
    assert [answer.status_code for answer in answers] == [200, 200, 201, 201, 429, 429]


def test_processes_count_together_and_overshoot_by_a_batch_each_at_most(transactional_db):
    def process(_):
        meter = throttle.Meter()
        try:
            return sum(meter.admits("erin", 1, 500) for _ in range(400))
        finally:
            connection.close()

    with ThreadPoolExecutor(3) as pool:
        assert 500 <= sum(pool.map(process, range(3))) <= 500 + 3 * 5


def test_ordinary_use_writes_nothing(db, django_assert_num_queries):
    meter = throttle.Meter()
    with django_assert_num_queries(0):
        assert all(meter.admits("erin", minute, 3000) for minute in range(3) for _ in range(29))


def test_a_slow_clock_does_not_start_the_count_again(db):
    assert [throttle.Meter().admits("erin", minute, 2) for minute in (5, 4, 5)] == [True, True, False]
    assert str(Usage.objects.get(minute=5)) == "erin"


def test_a_database_that_refuses_writes_refuses_no_request(db, caplog):
    def full(*call):
        raise OperationalError("database or disk is full")

    with connection.execute_wrapper(full):
        assert throttle.Meter().admits("erin", 1, 1)
    assert "could not be counted" in caplog.text
