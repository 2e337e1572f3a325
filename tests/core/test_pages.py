"""What holds for every page."""

import pytest
from django.conf import settings
from django.test import Client

from tests.support import factories


def test_pages_carry_a_strict_policy(db, client):
    policy = client.get("/login/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert not settings.DEBUG


def test_a_post_without_its_csrf_token_changes_nothing(engineer):
    client = Client(enforce_csrf_checks=True)
    client.force_login(engineer)
    answer = client.post("/incidents/new/", {"title": "Down", "severity": "SEV1"})
    assert answer.status_code == 403
    assert "out of date" in answer.text
    assert factories.events("incident") == []


def test_htmx_gets_an_error_that_it_can_show(engineer, client):
    htmx = {"HX-Request": "true"}
    assert client.get("/", headers=htmx).json()["code"] == "signed_out"
    assert "no service" in factories.browser(engineer).get("/services/x/", headers=htmx).json()["detail"]


def test_an_unknown_page_or_host_says_so(engineer):
    client = factories.browser(engineer)
    assert "no such page" in client.get("/nothing/").text
    assert "SECONDER_URL" in client.get("/", headers={"Host": "other.test"}).text


@pytest.mark.parametrize("path", ["/", "/api/v1/incidents/"])
def test_a_crash_shows_nothing_of_itself(engineer, monkeypatch, path):
    def crash(*args):
        raise RuntimeError("the inner workings")

    monkeypatch.setattr("incidents.queries.incidents", crash)
    client = factories.api(engineer)
    client.force_login(engineer)
    client.raise_request_exception = False
    answer = client.get(path)
    assert answer.status_code == 500
    assert "Something broke" in answer.text
    assert "inner workings" not in answer.text
