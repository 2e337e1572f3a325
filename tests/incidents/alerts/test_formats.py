"""Each sender's format, from its webhook to the incident."""

import json

import pytest

from incidents.alerts.models import Alert
from integrations.alerts import reports
from tests.support import factories
from tests.support.alerts import alert, at, delivery, pagerduty_event
from tests.support.target import propose_resolving, sign


class TestAlertmanager:
    def test_unreadable_alerts_are_named_and_the_rest_stored(self, monitor, incidents):
        answer = monitor.send(None, {"status": "firing"}, {**alert(), "status": "pending"}, alert())
        assert (answer["accepted"], answer["skipped"]) == (1, 3)
        assert answer["reasons"][2] == "Alert 3: its status must be firing or resolved."
        assert len(incidents()[0]["alerts"]) == 1

    @pytest.mark.parametrize(
        "odd",
        [
            {"labels": {"alertname": [" "], "service": {"a": 1}, "up": False, "n": 1e400}, "annotations": 3},
            {"labels": {"alertname": "a\0b\ud800", "service": "\0", "\0": "\ud800"}},
            {"labels": {"alertname": "x" * 9000, **{f"l{n}": "y" * 900 for n in range(90)}}},
            {"annotations": {"description": "z" * 90_000, "runbook_url": "http://[\0"}},
            {"startsAt": "0001-01-01T00:00:00+14:00", "fingerprint": None, "generatorURL": 7},
            {"startsAt": "yesterday"},
        ],
    )
    def test_an_odd_alert_is_stored_beside_the_others(self, monitor, engineer, odd):
        batch = [{**alert(service="ghost"), **odd}, alert()]
        monitor.send(*batch)
        monitor.send(*batch)
        assert Alert.objects.filter(status="firing").count() == 2
        assert factories.browser(engineer).get("/incidents/INC-001/").status_code == 200

    def test_text_stays_text_and_secrets_are_masked(self, monitor, engineer):
        notes = {"summary": "<script>x</script>", "description": "password=hunter2hunter2"}
        monitor.send({**alert(notes=notes, api_key="hunter2hunter2"), "generatorURL": "javascript:x"})
        page = factories.browser(engineer).get("/incidents/INC-001/").text
        assert "&lt;script&gt;x" in page
        assert [bad for bad in ("<script>x", "hunter2", "javascript:") if bad in page] == []
        assert "hunter2" not in str(list(Alert.objects.values()))

    @pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
    def test_a_body_is_utf8(self, monitor, incidents, encoding):
        monitor.deliver(json.dumps(delivery(alert("Délai")), ensure_ascii=False).encode(encoding))
        assert incidents()[0]["title"] == "Délai: Lookups fail"

    @pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
    def test_another_encoding_is_refused(self, monitor, encoding):
        refused = monitor.post(json.dumps(delivery(alert("Délai")), ensure_ascii=False).encode(encoding))
        assert (refused.status_code, "not UTF-8" in refused.json()["detail"]) == (400, True)
        assert not Alert.objects.exists()

    def test_too_many_alerts_are_refused_whole(self, monitor, monkeypatch):
        monkeypatch.setattr(reports, "MAX_ALERTS", 1)
        assert "at most 1 alerts" in monitor.post(delivery(alert(), alert(pod="2"))).json()["detail"]
        assert not Alert.objects.exists()


class TestGrafana:
    def test_the_test_button_opens_nothing(self, monitor, incidents):
        monitor.deliver(delivery(alert("TestAlert", instance="Grafana")), "grafana/")
        assert incidents() == []

    def test_rules_that_share_a_name_stay_apart(self, monitor, incidents):
        rules = [alert("DatasourceNoData", service=None, notes={}, rulename=name) for name in ("Disk", "CPU")]
        monitor.deliver(delivery(*({**one, "values": None} for one in rules)), "grafana/")
        assert [one["title"] for one in incidents()] == ["DatasourceNoData: Disk", "DatasourceNoData: CPU"]

    def test_a_vanished_series_is_no_recovery(self, monitor, incidents, workers, engineer):
        monitor.deliver(delivery({**alert(), "valueString": "[ var='A' value=9 ]"}), "grafana/")
        monitor.deliver(delivery(alert(end=5, notes={"grafana_state_reason": "MissingSeries"})), "grafana/")
        [incident] = incidents()
        assert (incident["alert_state"], incident["summary"]) == ("vanished", "[ var='A' value=9 ]")
        assert workers.published == []
        assert "no recovery" in factories.browser(engineer).get("/incidents/INC-001/").text
        monitor.deliver(delivery(alert(start=10)), "grafana/")
        monitor.deliver(delivery(alert(start=10, end=15)), "grafana/")
        assert incidents()[0]["alert_state"] == "cleared"


class TestPagerDuty:
    @pytest.fixture
    def tell(self, monitor):
        return lambda *event, **data: monitor.deliver(pagerduty_event(*event, **data), "pagerduty/")

    def test_one_of_its_incidents_is_one_alert(self, tell, incidents):
        tell("triggered", "triggered", 0)
        tell("priority_updated", "triggered", 1, priority={"summary": "P1"})
        tell("resolved", "resolved", 5)
        tell("acknowledged", "acknowledged", 2)
        tell("triggered", "triggered", 0)
        [one] = incidents()
        assert (one["service"], one["severity"], one["alert_state"]) == ("inventory", "SEV1", "cleared")
        assert len(one["alerts"]) == 1
        tell("reopened", "triggered", 9)
        assert incidents()[0]["alert_state"] == "firing"

    def test_an_acknowledgement_does_not_undo_a_resolution(self, tell, incidents, engineer, approver):
        tell("triggered", "triggered", 0)
        sign(approver, propose_resolving(engineer))
        tell("acknowledged", "acknowledged", 1)
        assert [one["status"] for one in incidents()] == ["resolved"]

    def test_a_name_with_spaces_finds_its_service(self, tell, incidents):
        factories.service("api-service")
        tell("triggered", "triggered", 0, service={"summary": "API Service"}, urgency="low")
        assert [(one["service"], one["severity"]) for one in incidents()] == [("api-service", "SEV3")]

    def test_other_events_are_accepted_and_ignored(self, monitor, tell, incidents):
        monitor.deliver({"event": {"event_type": "pagey.ping", "data": None}}, "pagerduty/")
        assert tell("annotated", "triggered", 0, type="incident_note")["accepted"] == 0
        assert incidents() == []


class TestGeneric:
    @pytest.mark.parametrize("wrap", [lambda one: one, lambda one: [one], lambda one: {"Alerts": [one]}])
    def test_a_title_is_enough(self, monitor, incidents, wrap):
        for _ in range(2):
            monitor.deliver(wrap({"Title": "Backup failed"}), "generic/")
        assert [(one["title"], len(one["alerts"])) for one in incidents()] == [("Backup failed", 1)]

    def test_an_id_is_enough_to_end_it(self, monitor, incidents):
        monitor.deliver({"id": 7, "title": "Full", "service": "inventory", "severity": 1}, "generic/")
        monitor.deliver({"id": "7", "status": "Resolved"}, "generic/")
        [one] = incidents()
        assert (one["service"], one["severity"], one["alert_state"]) == ("inventory", "SEV1", "cleared")

    def test_times_put_events_in_order(self, monitor, incidents):
        for status, minute in (("firing", 0), ("resolved", 5), ("firing", 3)):
            monitor.deliver({"title": "Full", "status": status, "time": at(minute)}, "generic/")
        assert incidents()[0]["alert_state"] == "cleared"

    def test_sent_again_after_the_resolution_it_opens_another(self, monitor, incidents, engineer, approver):
        monitor.deliver({"title": "Full"}, "generic/")
        sign(approver, propose_resolving(engineer))
        monitor.deliver({"title": "Full"}, "generic/")
        assert [one["follows"] for one in incidents()] == [None, "INC-001"]


@pytest.mark.parametrize(
    ("to", "body", "cause"),
    [
        ("alertmanager/", b'{"alerts": [', "line 1, column 13"),
        ("alertmanager/", b"", "not JSON"),
        ("alertmanager/", b"[" * 100_000, "nested too deeply"),
        ("grafana/", [], "a list called `alerts`"),
        ("pagerduty/", {"messages": []}, "version 3"),
        ("generic/", {"service": "inventory"}, "needs a `title`"),
        ("generic/", {"title": "Full", "time": "01/02/2025"}, "`time` must look like"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_body_with_nothing_to_read_is_refused_with_its_cause(monitor, to, body, cause):
    answer = monitor.post(body, to)
    assert (answer.status_code, answer.json()["code"]) == (400, "invalid")
    assert cause in answer.json()["detail"]
