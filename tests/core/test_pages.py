"""What holds for every page."""

from html import escape
from urllib.parse import urlencode

import pytest
from django.conf import settings
from django.db import OperationalError
from django.test import Client

from tests.support import factories

TYPED = "Half a <b>thought</b>"


def submit(client, path="/incidents/new/", headers=None, **fields):
    """As a browser sends a form."""
    form = urlencode({"title": TYPED, "severity": "SEV1", **fields})
    return client.post(path, form, "application/x-www-form-urlencoded", headers=headers)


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


@pytest.mark.parametrize(
    ("error", "status", "said"),
    [(RuntimeError, 500, "look for the request"), (OperationalError, 503, "database is away")],
)
def test_a_failure_gives_back_what_was_typed(engineer, monkeypatch, error, status, said):
    def crash(*args, **options):
        raise error

    monkeypatch.setattr("incidents.models.Incident.save", crash)
    client = factories.browser(engineer)
    client.raise_request_exception = False
    answer = submit(client)
    assert (answer.status_code, answer["Cache-Control"]) == (status, "no-store")
    assert said in answer.text
    assert f"{escape(TYPED)}</textarea>" in answer.text
    assert (answer["X-Request-ID"] in answer.text) == (status == 500)


def test_a_form_sent_while_signed_out_keeps_its_text_and_leads_back_to_its_page(db, client):
    answer = submit(client, "/incidents/INC-001/notes/", {"Referer": "http://testserver/incidents/INC-001/"})
    assert answer.status_code == 401
    assert escape(TYPED) in answer.text
    assert "/login/?next=http%3A%2F%2Ftestserver%2Fincidents%2FINC-001%2F" in answer.text


@pytest.mark.parametrize(("origin", "kept"), [("http://testserver", True), ("http://other.test", False)])
def test_an_outdated_form_keeps_its_text_unless_another_site_sent_it(db, origin, kept):
    answer = submit(
        Client(enforce_csrf_checks=True),
        headers={"Origin": origin, "Host": "testserver"},
        password="hunter22",
    )
    assert answer.status_code == 403
    assert (escape(TYPED) in answer.text) == kept
    assert "hunter22" not in answer.text


def test_a_form_that_cannot_be_read_still_gets_its_page(engineer):
    answer = submit(factories.browser(engineer), **{f"field{number}": "" for number in range(1001)})
    assert answer.status_code == 400
    assert "malformed" in answer.text


def test_a_wrong_method_is_no_blank_page(engineer):
    answer = factories.browser(engineer).get("/approvals/freezes/1/lift/")
    assert (answer.status_code, answer["Allow"]) == (405, "POST")
    assert "takes only POST" in answer.text
