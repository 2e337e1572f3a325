"""What holds for every route of the API."""

import pytest
from rest_framework.test import APIClient

from tests.support import factories


@pytest.fixture
def api(engineer):
    return factories.api(engineer)


@pytest.mark.parametrize("header", [None, "Bearer wrong", "Bearer", "Bearer a b", "Bearer é"])
def test_without_a_valid_token_the_answer_is_401(db, header):
    answer = APIClient().get("/api/v1/services/", headers={"Authorization": header} if header else {})
    assert answer.status_code == 401
    assert set(answer.json()) == {"code", "detail"}


def test_a_browsers_session_is_no_key_to_the_api(engineer):
    assert factories.browser(engineer).post("/api/v1/conversations/").status_code == 401


def test_a_missing_slash_is_served_not_redirected(api):
    assert api.post("/api/v1/conversations", {}).status_code == 201


@pytest.mark.parametrize(
    "path", ["nothing", "nothing/", "proposals/x/", f"proposals/{10**30}/", "services/%00/"]
)
def test_an_unknown_route_or_row_is_a_json_404(api, path):
    answer = api.get(f"/api/v1/{path}")
    assert (answer.status_code, answer.json()["code"]) == (404, "not_found")


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        (b"{", 400, "parse_error"),
        (b"\xff\xfe", 400, "parse_error"),
        (b"[" * 100_000, 400, "parse_error"),
        (b"[" * 40 + b"]" * 40, 400, "parse_error"),
        (b"[]", 400, "invalid"),
        (b"null", 400, "invalid"),
        (b'{"title": "a\\u0000", "severity": "SEV1"}', 400, "invalid"),
        (b'{"title": "\\ud800", "severity": "SEV1"}', 400, "invalid"),
        (b" " * 1_000_001, 413, "too_large"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_body_gets_a_clear_error(api, body, status, code):
    answer = api.generic("POST", "/api/v1/incidents/", body, "application/json")
    assert (answer.status_code, answer.json()["code"]) == (status, code)


def test_json_is_read_whatever_it_is_labelled(api):
    body = '\ufeff{"title": "Down", "severity": "SEV1"}'.encode()
    assert (
        api.generic("POST", "/api/v1/incidents/", body, "application/x-www-form-urlencoded").status_code
        == 201
    )


def test_pages_follow_one_another_and_keep_their_filter(api, monkeypatch):
    monkeypatch.setattr("core.web.paging.PAGE_SIZE", 2)
    for severity in ["SEV1", "SEV2"] * 4:
        factories.incident(severity=severity)
    first = api.get("/api/v1/incidents/?severity=SEV1").json()
    second = api.get(first["next"]).json()
    assert [one["id"] for one in first["results"] + second["results"]] == [
        "INC-007",
        "INC-005",
        "INC-003",
        "INC-001",
    ]
    assert second["next"] is None


def test_pages_by_time_follow_one_another(api, monkeypatch):
    monkeypatch.setattr("core.web.paging.PAGE_SIZE", 2)
    made = [api.post("/api/v1/conversations/").json()["id"] for _ in range(3)]
    assert [
        one["id"] for one in api.get(api.get("/api/v1/conversations/").json()["next"]).json()["results"]
    ] == made[:1]


@pytest.mark.parametrize("path", ["incidents/?after=x", "conversations/?after=x", "incidents/?service=%00"])
def test_a_bad_query_is_refused(api, path):
    assert api.get(f"/api/v1/{path}").status_code == 400


@pytest.mark.parametrize("path", ["conversations/?after=", "changes/?since=", "changes/?until="])
def test_a_time_at_the_calendars_edge_is_refused(api, path):
    for time in ("0001-01-01T00:00:00%2B10:00", "9999-12-31T23:59:59-10:00"):
        assert api.get(f"/api/v1/{path}{time}").json()["code"] == "invalid"


def test_a_line_break_in_a_path_makes_no_redirect(api):
    assert api.get("/api/v1/services/a%0Ab").json()["code"] == "not_found"


def test_an_error_is_json_whatever_is_accepted(api):
    answer = api.get("/api/v1/audit/export/csv/", headers={"Accept": "text/csv"})
    assert (answer.status_code, answer["Content-Type"]) == (403, "application/json")


def test_a_value_of_the_wrong_type_is_refused_by_name(api):
    for title in (5, True, None, ["Down"], " "):
        answer = api.post("/api/v1/incidents/", {"title": title, "severity": "SEV1"})
        assert (answer.status_code, answer.json()["detail"][:7]) == (400, "title: ")


def test_an_incident_can_be_sent_back_as_it_was_read(api):
    factories.incident()
    read = api.get("/api/v1/incidents/INC-001/").json()
    assert api.patch("/api/v1/incidents/INC-001/", read | {"title": "New"}).json() == read | {"title": "New"}


def test_filters_leave_out_the_rest(api):
    factories.incident(factories.service("orders", owner="shop", status="down"))
    factories.service("search", status="operational")
    for incident in ("INC-001", None):
        api.post("/api/v1/conversations/", {"incident": incident})
    for kind in ("deploy", "config"):
        api.post("/api/v1/changes/", {"service": "orders", "kind": kind})
    expected = {
        "services/?status=operational": ("name", ["search"]),
        "services/?owner=Shop": ("name", ["orders"]),
        "conversations/?incident=INC-001": ("incident", ["INC-001"]),
        "conversations/?incident=other": ("incident", []),
        "changes/?kind=config": ("kind", ["config"]),
        "changes/?until=2020-01-01": ("kind", []),
    }
    for path, (field, values) in expected.items():
        assert [row[field] for row in api.get(f"/api/v1/{path}").json()["results"]] == values, path
