import subprocess

import pytest
from django.db import OperationalError, connection, transaction
from django.test import Client
from prometheus_client.parser import text_string_to_metric_families

from approvals.models import Proposal
from core import metrics
from core.jobs import heartbeats
from tests.approvals.faults import Clock
from tests.support import factories
from tests.support.models import Say, call
from tests.support.programs import need
from tests.support.target import sign


@pytest.fixture(autouse=True)
def token(db, settings):
    settings.METRICS_TOKEN = "for-prometheus"
    metrics.buffer.clear()


def scrape(token="for-prometheus"):
    metrics.buffer.flush()
    return Client().get("/metrics", headers={"Authorization": f"Bearer {token}"})


def samples():
    families = text_string_to_metric_families(scrape().text)
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def test_it_needs_its_own_token_or_an_admins(admin, engineer, settings):
    assert Client().get("/metrics").status_code == 401
    assert scrape("wrong").status_code == 401
    assert factories.api(engineer).get("/metrics").status_code == 403
    assert factories.api(admin).get("/metrics", HTTP_ACCEPT="text/plain").status_code == 200
    assert (
        Client().get("/api/v1/services/", headers={"Authorization": "Bearer for-prometheus"}).status_code
        == 401
    )
    settings.METRICS_TOKEN = ""
    assert scrape("").status_code == 401


@pytest.mark.system
def test_a_signed_restart_is_counted(chat, model, target, approver, workers, monkeypatch):
    model.will(
        call("made_up"),
        call("get_service_status", name="inventory"),
        call("restart_service", name="inventory"),
    )
    chat.say("Restart inventory")
    assert samples()["seconder_proposals_waiting", "pending"] == 1
    Clock(monkeypatch).advance(200)
    sign(approver, Proposal.objects.get())
    model.will(Say("Done.", tokens=(100, 7)))
    workers.drain()

    found = samples()
    assert found["seconder_turns_total", "answered"] == 2
    assert found["seconder_tool_refusals_total", "tool_unknown"] == 1
    assert found["seconder_model_tokens_total", "input"] == 130
    assert found["seconder_model_tokens_total", "output"] == 22
    assert found["seconder_proposals_total", "succeeded"] == 1
    assert found["seconder_tool_seconds_count", "succeeded", "get_service_status"] == 1
    assert found["seconder_time_to_approval_seconds_bucket", "restart_service", "120.0"] == 0
    assert found["seconder_time_to_approval_seconds_bucket", "restart_service", "600.0"] == 1
    assert found["seconder_time_to_approval_seconds_bucket", "restart_service", "+Inf"] == 1
    assert "made_up" not in scrape().text
    lint = subprocess.run([need("promtool"), "check", "metrics"], input=scrape().content, capture_output=True)
    assert lint.returncode == 0, lint.stderr


def test_a_breaker_that_opens_is_counted(chat, model, add_tool, settings):
    def broken() -> dict:
        """Fails."""
        raise RuntimeError

    add_tool(broken)
    settings.AGENT_CIRCUIT_BREAKER_ENABLED, settings.AGENT_CIRCUIT_FAILURE_THRESHOLD = True, 1
    model.will(call("broken"), "It failed.")
    chat.say("Go")
    assert samples()["seconder_breaker_openings_total", "broken"] == 1


def test_queues_and_processes(chat, monkeypatch):
    chat.send("Hello")
    Clock(monkeypatch).advance(1000)
    heartbeats.beat("tools")
    found = samples()
    assert (found["seconder_queue_length", "agent"], found["seconder_queue_length", "tools"]) == (1, 0)
    assert found["seconder_queue_age_seconds", "agent"] >= 1000
    assert (found["seconder_processes", "tools"], found["seconder_processes", "agent"]) == (1, 0)


def test_what_is_rolled_back_is_not_counted_and_what_could_not_be_stored_is_kept():
    def refuse(*_):
        raise OperationalError

    with transaction.atomic():
        metrics.TURNS.add("failed")
        transaction.set_rollback(True)
    metrics.TURNS.add("stopped")
    with connection.execute_wrapper(refuse), pytest.raises(OperationalError):
        metrics.buffer.flush()
    metrics.TURNS.add("stopped")
    assert {key: n for key, n in samples().items() if "turns" in key[0]} == {
        ("seconder_turns_total", "stopped"): 2
    }
