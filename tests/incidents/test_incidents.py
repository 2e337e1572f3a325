import re
from datetime import timedelta

import pytest
from django.db import IntegrityError
from django.utils import timezone

from audit.models import Entry
from incidents.models import Incident, Service, incident_number
from tests.support import factories


@pytest.mark.parametrize("text", ["INC-002", "inc-2", " Inc 2 ", "inc2", "#2", "2", "incident 02"])
def test_an_id_may_be_spelt_loosely(text):
    assert incident_number(text) == 2


@pytest.mark.parametrize(
    "text", ["", "INC-", "INC-0", "INC-2x", "INC-²", "INC-" + "9" * 30, "2" + " " * 60 + "x"]
)
def test_anything_else_is_no_id(text):
    assert incident_number(text) is None


@pytest.mark.parametrize(
    "fields",
    [
        {"severity": "SEV9"},
        {"status": "closed"},
        {"title": ""},
        {"resolved_at": timezone.now() + timedelta(days=1)},
        {"status": "resolved", "resolved_at": timezone.now() - timedelta(days=1)},
    ],
)
def test_the_database_refuses_a_senseless_incident(db, fields):
    with pytest.raises(IntegrityError):
        factories.incident(**fields)


@pytest.mark.parametrize("fields", [{"status": "fine"}, {"restricted": True}, {"name": ""}])
def test_the_database_refuses_a_senseless_service(db, fields):
    with pytest.raises(IntegrityError):
        Service.objects.create(**{"name": "a", **fields})


def test_opening_by_hand_takes_the_next_id_and_the_services_runbook(engineer):
    factories.incident(number=41)
    factories.service(runbook="service-down")
    page = factories.browser(engineer).post(
        "/incidents/new/", {"title": "<b>Down</b>", "service": "inventory", "severity": "SEV1"}, follow=True
    )
    assert "&lt;b&gt;Down" in page.text
    assert Incident.objects.values_list("number", "runbook").first() == (42, "service-down")
    assert Entry.objects.filter(event="incident.opened").values_list("actor", "target").get() == (
        "erin",
        "INC-042",
    )


def test_a_bad_form_keeps_what_was_typed(engineer):
    page = factories.browser(engineer).post(
        "/incidents/new/", {"title": "x" * 5000, "severity": "SEV1", "summary": "kept"}
    )
    assert "at most 300" in page.text
    assert "kept" in page.text
    assert not Incident.objects.exists()


def test_a_double_tap_opens_one_incident(engineer):
    client, form = factories.browser(engineer), {"title": "Slow", "severity": "SEV2", "summary": "a\r\nb"}
    assert [client.post("/incidents/new/", form).url for _ in range(2)] == ["/incidents/INC-001/"] * 2
    assert client.post("/incidents/new/", form | {"title": "Down"}).url == "/incidents/INC-002/"
    Incident.objects.update(opened_at=timezone.now() - timedelta(minutes=2))
    assert client.post("/incidents/new/", form).url == "/incidents/INC-003/"


def test_a_change_with_no_known_field_is_refused(engineer):
    factories.incident()
    api, url = factories.api(engineer), "/api/v1/incidents/INC-001/"
    answer = api.patch(url, {"state": "investigating", "team": "web"})
    assert (answer.status_code, answer.json()["code"]) == (400, "invalid")
    assert "There is no field 'state', 'team'. Fields: title, severity, status" in answer.json()["detail"]
    assert api.patch(url, {}).status_code == 200
    assert api.patch(url, api.get(url).json() | {"title": "New"}).json()["title"] == "New"


def test_an_edit_notices_what_others_changed_and_undoes_none_of_it(engineer):
    factories.incident(summary="two\nlines")
    client, url = factories.browser(engineer), "/incidents/INC-001/edit/"

    def shown(page):
        values = {field.name: field.value() or "" for field in page.context["form"]}
        return {
            name: value.replace("\n", "\r\n") for name, value in values.items()
        }  # as a browser sends them

    form = shown(client.get(url))
    Incident.objects.update(severity="SEV1", summary="someone else's")
    page = client.post(url, form | {"status": "investigating"})
    assert re.search("Nothing was saved.* Severity: now .{0,8}SEV1", page.text)
    assert Incident.objects.get().status == "open"
    assert [client.post(url, shown(page)).status_code for _ in range(2)] == [302, 302]
    assert Incident.objects.values_list("status", "severity", "summary").get() == (
        "investigating",
        "SEV1",
        "someone else's",
    )
    entry = Entry.objects.get(event="incident.updated")
    assert (entry.data["before"]["status"], entry.data["after"]["status"]) == ("open", "investigating")


def test_an_edit_is_no_way_to_resolve(engineer):
    factories.incident()
    form = {"title": "t", "severity": "SEV1", "status": "resolved"}
    assert factories.browser(engineer).post("/incidents/INC-001/edit/", form).status_code == 200
    answer = factories.api(engineer).patch("/api/v1/incidents/inc-1/", {"status": "resolved"})
    assert (answer.status_code, answer.json()["code"]) == (409, "needs_approval")
    assert Incident.objects.get().status == "open"


def test_reopening_clears_the_time_of_resolution_and_a_repeat_records_nothing(engineer):
    now = timezone.now()
    factories.incident(status="resolved", opened_at=now, resolved_at=now)
    api = factories.api(engineer)
    for _ in range(2):
        assert api.patch("/api/v1/incidents/INC-001/", {"status": "open"}).json()["resolved_at"] is None
    assert factories.events("incident") == ["incident.updated"]


@pytest.mark.parametrize(
    "change", [{"severity": "huge"}, {"status": "gone"}, {"title": "x" * 301}, {"summary": "x" * 20_001}]
)
def test_the_api_refuses_a_bad_value(engineer, change):
    factories.incident()
    answer = factories.api(engineer).patch("/api/v1/incidents/INC-001/", change)
    assert answer.status_code == 400
    assert answer.json()["detail"].startswith(next(iter(change)))


def test_only_an_engineer_opens_or_edits(approver):
    factories.incident()
    api = factories.api(approver)
    assert api.post("/api/v1/incidents/", {"title": "t", "severity": "SEV1"}).status_code == 403
    assert api.patch("/api/v1/incidents/INC-001/", {"title": "t"}).status_code == 403


def test_a_bad_filter_lists_the_valid_values(engineer):
    assert (
        "open, investigating, resolved"
        in factories.api(engineer).get("/api/v1/incidents/?status=x").json()["detail"]
    )
    assert "open, investigating, resolved" in factories.browser(engineer).get("/incidents/?status=x").text
