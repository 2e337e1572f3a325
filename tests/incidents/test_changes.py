import pytest

from incidents.changes.models import Change
from tests.support import factories

URL = "/api/v1/changes/"


@pytest.fixture
def ci(target):
    return factories.api(factories.user("ci", "sender"))


def test_a_change_is_stored_audited_and_shown(ci, engineer):
    sent = {
        "service": "Inventory",
        "version": "1.4",
        "summary": "<b>Pool</b> password=hunter2hunter2",
        "url": "",
    }
    assert ci.post(URL, sent).status_code == 201
    [change] = factories.api(engineer).post("/api/v1/tools/list_changes/").json()["result"]["changes"]
    assert (change["service"], change["kind"], change["summary"]) == (
        "inventory",
        "deploy",
        "<b>Pool</b> password=[secret]",
    )
    assert "&lt;b&gt;Pool" in factories.browser(engineer).get("/services/inventory/").text
    assert factories.events("change") == ["change.recorded"]


def test_a_value_that_masking_lengthens_still_fits(ci):
    version = ci.post(URL, {"service": "inventory", "version": "password=ab12cd " * 12}).json()["version"]
    assert (len(version), version[:17]) == (200, "password=[secret]")


def test_a_repeat_with_the_same_id_adds_nothing(ci):
    assert [ci.post(URL, {"service": "inventory", "id": 17}).status_code for _ in range(2)] == [201, 200]
    assert Change.objects.count() == 1


def test_a_sender_cannot_read_a_change_by_repeating_its_id(ci, engineer):
    sent = {"service": "inventory", "id": 17, "summary": "Patch the hole in login"}
    first = ci.post(URL, sent).json()
    assert ci.post(URL, sent).json() == first
    guess = {"service": "inventory", "id": 17}
    assert ci.post(URL, guess).json()["summary"] == ""
    assert factories.api(engineer).post(URL, guess).json() == first


@pytest.mark.parametrize("time", ["2025-01-31T15:00:00+01:00", "2025-01-31 14:00", 1738332000])
def test_other_spellings_are_understood(ci, time):
    stored = ci.post(
        URL, {"service": "inventory", "Type": "Config", "description": "d", "timestamp": time}
    ).json()
    assert (stored["kind"], stored["summary"], stored["time"]) == ("config", "d", "2025-01-31T14:00:00Z")


@pytest.mark.parametrize(
    "bad",
    [
        {"time": "0001-01-01T00:00"},
        {"time": True},
        {"version": [1]},
        {"time": "01/02/2025"},
        {"time": "2999-01-01T00:00"},
        {"url": "javascript:x"},
        {"service": ""},
    ],
)
def test_a_bad_change_names_its_field(ci, bad):
    answer = ci.post(URL, {"service": "inventory", **bad})
    assert answer.status_code == 400
    assert answer.json()["detail"].startswith(next(iter(bad)))


def test_a_sender_is_told_no_names_and_reads_nothing(ci):
    assert "inventory" not in ci.post(URL, {"service": "other"}).text
    assert ci.get(URL).status_code == 403


def test_changes_of_a_restricted_service_stay_with_its_team(ci, engineer, approver):
    factories.service("vault", owner="security", restricted=True)
    assert ci.post(URL, {"service": "vault"}).status_code == 201
    assert factories.api(engineer).get(URL).json()["results"] == []
    assert factories.api(engineer).post(URL, {"service": "vault"}).status_code == 404
    assert factories.api(approver).post(URL, {"service": "inventory"}).status_code == 403
