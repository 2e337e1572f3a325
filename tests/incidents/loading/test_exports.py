"""Trackers' exports load as they are."""

import json
from datetime import UTC, datetime

import pytest
from django.core.management import CommandError

from accounts.models import Team
from incidents.models import Incident
from tests.support import factories

OPENED, RESOLVED = datetime(2025, 6, 3, 8, 15, tzinfo=UTC), datetime(2025, 6, 3, 14, tzinfo=UTC)
UUID = "70413a06-38d6-4c85-92b8-5ebc900d42e2"
JIRA = "Summary,Issue key,Issue id,Status,Priority,Created,Resolved,Components,Components,Description\n"
PAGERDUTY = "id,incident_number,description,service_name,created_on,resolved_on,urgency,priority_name\n"
PAGERDUTY_ROW = "PT4KHLK,41,Lookups fail,Stock API,2025-06-03T10:15:00+02:00,2025-06-03T16:00:00+02:00,low,P1"
SERVICENOW = "number,opened_at,short_description,priority,severity,state,resolved_at,closed_at,cmdb_ci\n"
JIRA_ISSUE = {
    "id": "10400",
    "key": "HELP-4",
    "fields": {
        "summary": "Lookups fail",
        "status": {"name": "Shipped", "id": "6"},
        "priority": {"name": "Highest"},
        "components": [{"name": "Other"}, {"name": "Stock API"}],
        "created": "2025-06-03T10:15:00.000+0200",
        "resolutiondate": "2025-06-03T16:00:00.000+0200",
        "description": {
            "type": "doc",
            "content": [
                {"type": "paragraph", "content": [{"type": "text", "text": "The pool ran out."}]},
                {"type": "paragraph", "content": [{"type": "mention", "attrs": {"text": "@ann"}}]},
            ],
        },
    },
}
PAGERDUTY_INCIDENT = {
    "id": "PT4KHLK",
    "incident_number": 41,
    "title": "Lookups fail",
    "status": "resolved",
    "service": {"id": "PIJ90N7", "summary": "Stock API"},
    "priority": {"summary": "P1"},
    "created_at": "2025-06-03T08:15:00Z",
    "resolved_at": "2025-06-03T14:00:00Z",
}
SERVICENOW_RECORD = {
    "number": "INC0000041",
    "short_description": "Lookups fail",
    "state": "7",
    "priority": "1",
    "severity": "3",
    "business_service": {"display_value": "Stock API", "link": "https://example.com/1"},
    "opened_at": "2025-06-03 08:15:00",
    "resolved_at": "",
    "closed_at": "2025-06-03 14:00:00",
}


@pytest.fixture(autouse=True)
def stock(db):
    return factories.service("stock-api")


def facts(*columns):
    return list(Incident.objects.order_by("number").values_list(*columns))


@pytest.mark.parametrize(
    ("text", "number", "reference"),
    [
        (
            f"{JIRA}Lookups fail,HELP-4,10400,Done,Highest,03/Jun/25 8:15 AM,03/Jun/25 2:00 PM,Other,Stock API,",
            1,
            "HELP-4",
        ),
        (PAGERDUTY + PAGERDUTY_ROW, 41, "PT4KHLK"),
        (
            f"{SERVICENOW}INC0000041,2025-06-03 08:15:00,Lookups fail,1 - Critical,3 - Low,Closed,"
            "2025-06-03 14:00:00,2025-06-10 14:00:00,stock-api",
            41,
            "INC0000041",
        ),
        (json.dumps({"total": 1, "issues": [JIRA_ISSUE]}), 1, "HELP-4"),
        (json.dumps({"incidents": [PAGERDUTY_INCIDENT], "more": False}), 41, "PT4KHLK"),
        (json.dumps({"result": [SERVICENOW_RECORD]}), 41, "INC0000041"),
    ],
    ids=["jira", "pagerduty", "servicenow", "jira-api", "pagerduty-api", "servicenow-api"],
)
def test_each_gives_the_same_incident_once(load, text, number, reference):
    load("incidents", text, name="export")
    assert load("incidents", text, name="export").startswith("Incidents: 1 unchanged.")
    assert facts("number", "reference") == [(number, reference)]
    assert facts("service__name", "title", "severity", "status", "opened_at", "resolved_at") == [
        ("stock-api", "Lookups fail", "SEV1", "resolved", OPENED, RESOLVED)
    ]


def test_jiras_rich_text_is_its_words(load):
    load("incidents", json.dumps([JIRA_ISSUE]), name="a.json")
    assert facts("summary") == [("The pool ran out.\n@ann",)]


def test_opsgenies_export_has_no_priority_and_reuses_its_tiny_ids(load):
    text = "Alert ID,Alias,TinyID,Message,Status,CreatedAt,CreatedAtDate,UpdatedAt\n"
    text += f"{UUID},disk,7,Disk full,closed,1748938500000,2025/06/03 10:15:00,1748959200000\n"
    text += f"{UUID}-1748938500000,disk,7,Disk full,open,1748938500000,2025/06/03 10:15:00,1748959200000\n"
    assert f"No severity or priority, so SEV3: {UUID}" in load("incidents", text)
    assert facts("number", "title", "severity", "status", "opened_at", "resolved_at") == [
        (1, "Disk full", "SEV3", "resolved", OPENED, None),
        (2, "Disk full", "SEV3", "open", OPENED, None),
    ]


@pytest.mark.parametrize(
    ("cells", "severity", "noted"),
    [
        ("3 - Low,1 - Critical,", "SEV1", True),
        ("SEV3,P1,", "SEV3", False),
        (",P4,high", "SEV3", False),
        (",,high", "SEV2", False),
        ("Cosmetic,P2,", "SEV2", False),
    ],
)
def test_severity_priority_and_urgency(load, cells, severity, noted):
    output = load("incidents", f"key,title,severity,priority,urgency\nA-1,T,{cells}")
    assert (facts("severity"), "disagree" in output) == ([(severity,)], noted)


@pytest.mark.parametrize(
    ("cells", "status", "resolved_at"),
    [
        ("On Hold,,", "investigating", None),
        ("Canceled,,", "resolved", None),
        ("Monitoring,Done,", "resolved", None),
        ("With legal,,", "open", None),
        ("Reopened,,2025-06-03 14:00", "open", None),
        ("Shipped,,2025-06-03 14:00", "resolved", RESOLVED),
    ],
)
def test_a_workflows_own_statuses(load, cells, status, resolved_at):
    load("incidents", f"key,title,priority,Status,Status Category,Resolved\nA-1,T,P1,{cells}")
    assert facts("status", "resolved_at") == [(status, resolved_at)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("key,title,status\nA-1,T,Shipped", "status 'Shipped' must be one of"),
        ("key,title\nA-1,T\na-1,U", "key 'a-1' is already used at line 2"),
        ("key,title\nA-1,T\nTotal,", "line 3: title is missing"),
        ("id,title\nSubtotal,2", "id 'Subtotal' must look like"),
        ("id,title\n1,T", "severity is missing"),
        ("id,title,severity\n1.2E+7,T,P1", "must look like INC-001 or OPS-12"),
    ],
)
def test_what_cannot_be_settled_is_refused(load, text, message):
    with pytest.raises(CommandError, match=message):
        load("incidents", text)


def test_the_key_finds_it_again_after_an_edit_but_not_another_trackers_namesake(load):
    load("incidents", "key,title,created\nA-1,Slow,2025-06-03")
    assert "differ from the file: INC-001" in load("incidents", "key,title,created\nA-1,Down,2025-06-03")
    with pytest.raises(CommandError, match="key 'A-1' belongs to another incident, 'Slow'"):
        load("incidents", "key,title,created\nA-1,Down,2024-01-01")


def test_a_number_that_is_taken_here_is_not_mistaken_for_it(load, stock):
    factories.incident(stock, number=41, title="Lookups fail")
    assert "these get new ones: PT4KHLK" in load("incidents", PAGERDUTY + PAGERDUTY_ROW)
    assert "1 unchanged" in load("incidents", PAGERDUTY + PAGERDUTY_ROW)
    assert facts("number", "reference") == [(41, ""), (42, "PT4KHLK")]


def test_what_was_loaded_without_its_key_is_not_loaded_twice(load):
    load("incidents", "id,title,priority,created\n41,A,P1,2025-06-03\n,B,P1,2025-06-03")
    again = "id,title,priority,created\nINC0000041,A,P1,2025-06-03 02:00\nOPS-2,B,P1,2025-06-03"
    assert "Incidents: 2 unchanged" in load("incidents", again)
    Incident.objects.update(title="Edited")
    assert "Incidents: 2 unchanged" in load("incidents", again.replace(" 02:00", ""))


def test_long_and_missing_texts(load):
    rows = [f"A-1,,{'t' * 400},", f"A-2,2025-06-03,,{'d' * 30_000}", "A-3,2025-06-03,,"]
    output = load("incidents", "\n".join(["key,created,Summary,Description", *rows]))
    assert "Titles are read from: Summary." in output
    assert "or else the key: A-2, A-3." in output
    assert "cut at 20,000 characters: A-2." in output
    assert [tuple(map(len, row)) for row in facts("title", "summary")] == [(300, 400), (300, 20_000), (3, 0)]


def test_an_unknown_service_needs_the_operators_word(load):
    text = PAGERDUTY + PAGERDUTY_ROW.replace("Stock API", "Old Mail")
    with pytest.raises(CommandError, match=r"'Old Mail' is not loaded.*--unknown-services"):
        load("incidents", text)
    assert "everyone sees them: Old Mail." in load("incidents", text, "--unknown-services")
    assert facts("service") == [(None,)]


def test_the_reference_is_shown_and_found_unless_a_component_is_restricted(load, engineer):
    factories.service("vault", restricted=True, owner=Team.objects.create(name="keepers"))
    load("incidents", f"{JIRA}A,HELP-1,1,Open,Low,,,stock-api,Ｖault.,\nB,HELP-2,2,Open,Low,,,stock-api,,")
    api = factories.api(engineer)
    assert api.get("/api/v1/incidents/?reference=HELP-1").json()["results"] == []
    (found,) = api.get("/api/v1/incidents/?reference=help-2").json()["results"]
    assert (found["id"], found["reference"]) == ("INC-002", "HELP-2")
    assert "HELP-2" in factories.browser(engineer).get("/incidents/INC-002/").text
