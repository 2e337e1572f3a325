import runpy
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from rest_framework.exceptions import Throttled

import seconder.settings
from core.web import throttle
from tests.support import factories
from tests.support.redis import Redis
from tests.support.target import RATIONALE, propose_restart

SERVICES = "/api/v1/services/"


@pytest.fixture
def clock(monkeypatch, settings, tmp_path):
    """A stopped clock, an empty count, and a limit of two requests."""
    settings.API_REQUESTS_PER_MINUTE = 2
    settings.CACHES = {"default": settings.CACHES["default"] | {"LOCATION": tmp_path / "cache"}}
    now = SimpleNamespace(time=6000)
    monkeypatch.setattr(throttle.PerPerson, "timer", lambda self: now.time)
    throttle._counts.cache_clear()
    yield now
    throttle._counts.cache_clear()


def statuses(client, times):
    return [client.get(SERVICES).status_code for _ in range(times)]


def test_one_person_waits_out_the_minute_whichever_token_they_use(clock, engineer, approver, settings):
    assert statuses(factories.api(engineer), 2) == [200, 200]
    clock.time += 20
    other_token = factories.api(engineer)
    refused = other_token.get(SERVICES)
    assert (refused.status_code, refused.json()["code"], refused["Retry-After"]) == (429, "throttled", "40")
    assert statuses(factories.api(approver), 1) == [200]
    clock.time += 40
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


def statuses_from_new_processes(client, times):
    found = []
    for _ in range(times):
        throttle._counts.cache_clear()
        found += statuses(client, 1)
    return found


def test_processes_count_together_and_write_nothing_to_the_database(clock, engineer):
    client = factories.api(engineer)
    assert statuses(client, 1) == [200]
    with CaptureQueriesContext(connection) as queries:
        assert statuses_from_new_processes(client, 2) == [200, 429]
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}


def test_requests_that_overlap_are_each_counted(clock, engineer, settings):
    settings.API_REQUESTS_PER_MINUTE = 100

    def admitted(_):
        with suppress(Throttled):
            return throttle.PerPerson().allow_request(SimpleNamespace(method="GET", user=engineer), None)
        return False

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(admitted, range(400))) == 100


def test_a_lowered_limit_still_says_how_long_to_wait(clock, engineer, settings):
    client = factories.api(engineer)
    assert statuses(client, 2) == [200, 200]
    settings.API_REQUESTS_PER_MINUTE = 1
    assert client.get(SERVICES)["Retry-After"] == "60"


def test_a_folder_that_cannot_be_written_refuses_no_request(clock, engineer, tmp_path, caplog):
    (tmp_path / "cache").write_text("A file is in the way.")
    assert statuses(factories.api(engineer), 3) == [200, 200, 200]
    assert "could not be counted" in caplog.text


@pytest.mark.system
def test_redis_holds_the_count_and_its_absence_refuses_no_request(clock, engineer, settings, monkeypatch):
    client = factories.api(engineer)
    with Redis() as server:
        monkeypatch.setenv("REDIS_URL", server.url())
        settings.CACHES = runpy.run_path(seconder.settings.__file__)["CACHES"]
        assert statuses_from_new_processes(client, 3) == [200, 200, 429]
    assert statuses(client, 1) == [200]
