"""The built-in reads, through the API's entry_point, and the card that shows each one."""

from datetime import timedelta

import pytest
from django.utils import timezone

from incidents.changes.models import Change
from tests.support import factories
from tests.support.reads import reader


@pytest.fixture
def read(engineer, target):
    return reader(engineer)


def test_incidents_come_unresolved_and_worst_first(read, target):
    for fields in ({"severity": "SEV1", "status": "resolved"}, {"severity": "SEV1"}, {"severity": "SEV3"}):
        factories.incident(target.service, **fields)
    factories.incident(None, status="investigating")
    assert [one["id"] for one in read("list_incidents")["incidents"]] == [
        "INC-002",
        "INC-004",
        "INC-003",
        "INC-001",
    ]
    narrowed = read("list_incidents", status=" Open", service="INVENTORY")
    assert [one["id"] for one in narrowed["incidents"]] == ["INC-002", "INC-003"]
    assert "INC-002" in narrowed["card"]
    assert len(read("list_incidents", status="", service=None)["incidents"]) == 4


def test_a_long_list_is_bounded_and_says_so(read):
    for _ in range(30):
        factories.incident(summary="x" * 5000)
    found = read("list_incidents")
    assert (len(found["incidents"]), found["truncated"]) == (25, True)
    assert len(found["incidents"][0]["summary"]) == 300


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "says"),
    [
        ("list_incidents", {"status": "closed"}, "schema_invalid", "'open', 'investigating' or 'resolved'"),
        ("list_incidents", {"service": "x"}, "not_found", "Services: bare, inventory"),
        ("get_service_status", {"name": "' OR 1=1 --"}, "not_found", "Services: bare, inventory"),
        ("get_incident", {"incident_id": "the last one"}, "invalid", "INC-001"),
        ("get_incident", {"incident_id": "INC-9"}, "not_found", "no incident INC-009"),
        ("get_runbook", {"slug": "../../etc/passwd"}, "not_found", "service-down"),
        ("search_service_logs", {"service": "inventory", "limit": 101}, "schema_invalid", "100"),
        ("search_service_logs", {"service": "inventory", "since": "lately"}, "schema_invalid", "15m"),
        ("search_service_logs", {"service": "inventory", "since": "0001-01-01"}, "schema_invalid", "range"),
        ("search_service_logs", {"service": "inventory", "level": "loud"}, "schema_invalid", "'warning'"),
        ("search_service_logs", {"service": "bare"}, "not_configured", "`logs:`"),
        ("list_changes", {"since": "1h", "until": "2h"}, "invalid", "`since` is after `until`"),
        ("get_pods", {"service": "bare"}, "not_configured", "`kubernetes:`"),
    ],
)
def test_bad_input_is_told_what_would_do(read, tool, arguments, code, says):
    factories.service("bare")
    factories.runbook()
    error = read(tool, **arguments)
    assert error["code"] == code
    assert says in error["detail"]


def test_an_incident_is_found_by_a_loose_id(read):
    factories.incident(number=2, summary="It broke")
    found = read("get_incident", incident_id="inc-2")
    assert found["incident"]["id"] == "INC-002"
    assert "It broke" in found["card"]


def test_status_is_asked_afresh_and_changes_nothing(read, target):
    factories.service("checkout", depends_on=[target.service])
    factories.incident(target.service)
    target.healthy.touch()
    found = read("get_service_status", name="inventory")
    assert (found["service"]["status"], found["service"]["dependents"]) == ("operational", ["checkout"])
    assert [one["id"] for one in found["open_incidents"]] == ["INC-001"]
    assert target.status == "down"
    assert str(target.healthy) not in str(found)
    assert [one["name"] for one in read("list_services")["services"]] == ["inventory", "checkout"]


def test_logs_come_newest_first_with_what_was_searched(read):
    found = read("search_service_logs", service="inventory", limit=1)
    assert (found["lines"], found["truncated"]) == (["2025-01-31T14:05:00Z ERROR pool exhausted"], True)
    assert "inventory.log" in found["card"]
    assert "<mark>pool</mark>" in read("search_service_logs", service="inventory", query="POOL")["card"]


@pytest.mark.parametrize(
    ("window", "count"),
    [
        ({"since": "15 minutes ago"}, 0),
        ({"until": "2025-01-31T14:01"}, 1),
        ({"since": "", "until": "now"}, 2),
    ],
)
def test_logs_by_time(read, window, count):
    assert len(read("search_service_logs", service="inventory", **window)["lines"]) == count


def test_a_missing_log_file_is_an_error_not_an_empty_list(read, target):
    target.log.unlink()
    assert "inventory.log" in read("search_service_logs", service="inventory")["detail"]


def test_patterns_are_new_since_before_the_incident(read, target):
    now = timezone.now()
    lines = [
        (300, "INFO served order 1"),
        (200, "INFO served order 2"),
        (3, "ERROR pool empty"),
        (2, "INFO served order 3"),
    ]
    target.log.write_text(
        "".join(f"{(now - timedelta(minutes=ago)).isoformat()} {text}\n" for ago, text in lines)
    )
    factories.incident(target.service)
    found = read("summarize_service_logs", service="inventory")
    assert [(one["level"], one["new"]) for one in found["patterns"]] == [("error", True), ("info", False)]
    assert "pool empty" in found["card"]


def test_runbooks_are_searched_and_read(read):
    factories.runbook()
    assert read("search_runbooks", query='restart "service" (')["runbooks"][0]["slug"] == "service-down"
    assert "<li>Restart the service.</li>" in read("get_runbook", slug="service-down")["card"]


def test_no_changes_is_told_apart_from_no_reports(read, target):
    assert "ever reported" in read("list_changes", service="inventory")["card"]
    Change.objects.create(service=target.service, kind="deploy", time=timezone.now() - timedelta(days=30))
    assert (read("list_changes")["changes"], read("list_changes")["note"]) == ([], "")
    assert len(read("list_changes", since="31d")["changes"]) == 1


def test_no_schedule_is_told_apart_from_nobody_on_call(read):
    assert "No schedule is loaded" in read("get_oncall_schedule", service="inventory")["card"]
