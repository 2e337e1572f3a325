"""The agent does not call a service well while a critical alert fires on it."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agent.chat import suggestions
from agent.checking.records import Records, Result
from agent.checking.warnings import check
from incidents.models import Incident, Service
from reports import health_chart
from tests.agent.investigator.conftest import write_log
from tests.support import factories
from tests.support.alerts import Monitor, alert
from tests.support.reads import reader
from tests.support.target import Target


@pytest.fixture
def failing(db, tmp_path):
    """Its health check passes."""
    target = Target(tmp_path, status="operational").create()
    target.healthy.touch()
    target.log.write_text(f"{timezone.now():%Y-%m-%dT%H:%M:%SZ} INFO served\n")
    Monitor().send(alert(severity="critical"))
    return target


def test_the_api_and_the_tools_give_both_words(failing, engineer):
    read = reader(engineer)
    status, listed = read("get_service_status", name="inventory"), read("list_services")
    records = [
        factories.api(engineer).get("/api/v1/services/inventory/").json(),
        status["service"],
        *listed["services"],
    ]
    assert {(one["status"], one["condition"]) for one in records} == {("operational", "failing")}
    for card in (status["card"], listed["card"]):
        assert ">failing<" in card
        assert "operational" not in card
    checked = read("check_action", action="resolve_incident", arguments={"incident_id": "INC-001"})
    assert "inventory is still failing." in checked["cautions"]
    assert "Investigate INC-001" in suggestions.in_general(engineer)


@pytest.mark.parametrize("question", ["What is broken?", "Is inventory up?", "Investigate INC-001"])
def test_the_investigator_says_so_and_restarts_nothing_for_that_alone(failing, chat, question):
    [answer] = chat.say(question).answers
    assert "is failing" in answer
    assert "operational" not in answer
    assert chat.status == "idle"


def test_diagnosis_gives_no_all_clear(failing, engineer):
    ranking = reader(engineer)("rank_causes", incident_id="INC-001")
    assert ranking["summary"] == "The evidence is thin. The best guess: inventory is failing."


def test_a_passing_health_check_does_not_hold_back_a_restart_that_its_log_calls_for(failing, chat):
    write_log(failing.log, "connection pool exhausted")
    assert chat.say("Investigate INC-001").status == "waiting_approval"


def test_the_health_chart_is_failing_while_the_alert_fired(db, engineer):
    service, now = factories.service(), timezone.now()
    Service.objects.update(status="operational", status_since=now - timedelta(days=1))
    incident = factories.incident(service, opened_at=now - timedelta(minutes=10))
    times = {"started_at": now - timedelta(minutes=10), "ended_at": now - timedelta(minutes=5)}
    incident.alerts.create(key="a", severity="SEV1", status="resolved", **times)
    [lane] = health_chart.chart(engineer, Incident.objects.get()).lanes.values()
    assert [one.status for one in lane] == ["operational", "failing", "operational"]


@pytest.mark.parametrize(
    ("answer", "since", "is_wrong"),
    [
        ("**inventory** is fully operational.", {}, True),
        ("Inventory looks healthy.", {}, True),
        ("inventory is operational by its health check, but a critical alert is firing.", {}, False),
        ("inventory is not healthy, and old-inventory is fine.", {}, False),
        ("inventory is healthy.", {"name": "inventory", "condition": "operational"}, False),
        ("inventory is healthy.", {"proposal": 1, "status": "succeeded"}, False),
    ],
)
def test_an_answer_that_calls_it_well_is_marked(answer, since, is_wrong):
    read = {"service": {"name": "inventory", "status": "operational", "condition": "failing"}}
    results = [Result("get_service_status", {}, value) for value in (read, since)]
    warnings = check(answer, Records(results, services=frozenset({"inventory"})))
    assert warnings == (["inventory is failing: a critical alert is firing on it."] if is_wrong else [])
