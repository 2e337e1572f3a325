"""An alert that its monitor stops sending neither stays firing nor counts as recovered."""

import json
from datetime import timedelta

import httpx
import pytest
from django.utils import timezone

from approvals.models import Proposal
from approvals.operations import resolve
from incidents.alerts import repeats, silences, watchdogs
from incidents.alerts.models import Alert, Repeat, Watchdog
from incidents.models import Incident, Service
from integrations.alerts import alertmanager_api
from integrations.errors import IntegrationError
from tests.support import factories, monitoring
from tests.support.alerts import alert, delivery
from tests.support.http import Reply
from tests.support.programs import eventually


def state():
    return Incident.objects.get().alert_state, [one.status for one in Alert.objects.order_by("id")]


@pytest.mark.parametrize("form", ["alertmanager/", "grafana/"])
def test_an_alert_that_is_not_repeated_for_a_day_vanishes_and_may_return(monitor, wait, workers, form):
    Service.objects.update(status="operational")
    body = delivery(alert(severity="critical"))
    monitor.deliver(body, form)
    wait(hours=23)
    assert (state(), Service.objects.get().condition) == (("firing", ["firing"]), "failing")
    wait(hours=2)
    workers.drain()
    assert (state(), Proposal.objects.count()) == (("vanished", ["vanished"]), 0)
    assert Service.objects.get().condition != "failing"
    monitor.deliver(body, form)
    wait(hours=1)
    assert (state(), Alert.objects.get().ended_at) == (("firing", ["firing"]), None)


def test_a_repeat_keeps_it_firing_and_a_generic_alert_needs_none(monitor, wait):
    monitor.deliver({"title": "Backup", "service": "inventory"}, "generic/")
    for _ in range(6):
        monitor.send(alert())
        wait(hours=12, minutes=5)
        assert state() == ("firing", ["firing", "firing"])


def test_the_measured_interval_holds_for_its_route_alone(monitor, wait):
    for _ in range(4):
        wait(minutes=10)
        monitor.send(alert(), groupKey='{}:{a="1"}')
    monitor.send(alert("Sibling"), groupKey='{}:{a="2"}')
    monitor.send(alert("Other"), groupKey='{}/{team="x"}:{a="1"}')
    wait(minutes=20)
    assert state()[1] == ["firing"] * 3
    wait(minutes=2)
    assert state() == ("firing", ["vanished", "vanished", "firing"])
    wait(days=31)
    repeats.prune()
    assert not Repeat.objects.exists()


def test_copies_and_changes_to_a_group_are_not_taken_for_its_interval(monitor, wait):
    for _ in range(3):  # from each Alertmanager of a cluster that has split
        monitor.send(alert())
        wait(seconds=15)
    for start in range(6):
        for end in (None, start):
            monitor.send(alert(), alert("Flapping", start=start, end=end))
            wait(minutes=5)
    wait(hours=4)
    assert state()[0] == "firing"


def test_the_others_clearing_is_no_recovery_but_its_own_ending_is(monitor, wait, workers):
    monitor.send(alert(), alert("B"), truncatedAlerts=2)
    wait(hours=25)
    assert state()[0] == "vanished"
    monitor.send(alert("B", end=5))
    workers.drain()
    assert (state(), Proposal.objects.count()) == (("vanished", ["vanished", "resolved"]), 0)
    monitor.send(alert(end=6))
    monitor.send(alert())
    assert state() == ("cleared", ["resolved", "resolved"])


def test_one_that_returns_after_its_incident_was_resolved_opens_another(monitor, wait, incidents):
    monitor.send(alert())
    wait(hours=25)
    Incident.objects.update(status="resolved", resolved_at=timezone.now())
    wait(hours=1)
    monitor.send(alert())
    assert [(one["status"], one["alerts"][0]["status"]) for one in incidents()] == [
        ("resolved", "moved"),
        ("open", "firing"),
    ]


class TestAsking:
    @pytest.fixture
    def lists(self, server, monkeypatch):
        monkeypatch.setenv("ALERTMANAGER_URL", server.url)
        monkeypatch.setenv("ALERTMANAGER_TOKEN", "sesame")

        def lists(*states):
            body = [{"fingerprint": alert()["fingerprint"], "status": {"state": one}} for one in states]
            server.on("/api/v2/alerts", Reply(200, json.dumps(body)))
            silences.Poll().run()
            return state()

        return lists

    def test_a_silence_from_start_to_end(self, monitor, lists, wait, engineer, server):
        monitor.send(alert())
        assert lists() == ("firing", ["firing"])
        assert lists("suppressed") == ("silenced", ["silenced"])
        assert "silenced or inhibited" in factories.browser(engineer).get("/incidents/INC-001/").text
        assert "silenced, which is no recovery" in resolve._how(Incident.objects.get())
        wait(hours=23, minutes=59)
        lists("suppressed")
        wait(minutes=5)
        assert state() == ("silenced", ["silenced"])
        assert lists("active") == ("firing", ["firing"])
        lists("suppressed")
        assert lists() == ("vanished", ["vanished"])
        assert "incident.alerts_cleared" not in factories.events()
        assert server.requests[0].headers["Authorization"] == "Bearer sesame"

    def test_a_later_firing_can_still_clear_the_incident(self, monitor, lists):
        monitor.send(alert())
        lists("suppressed")
        monitor.send(alert(start=10))
        monitor.send(alert(start=10, end=15))
        assert lists("active") == ("cleared", ["vanished", "resolved"])

    @pytest.mark.parametrize(
        ("reply", "cause"),
        [
            (Reply(401), "ALERTMANAGER_TOKEN"),
            (Reply(200, "<html>"), "did not answer as Alertmanager"),
            (Reply(200, "[1]"), "cannot read"),
            (Reply(200, "x" * 200), "is over"),
        ],
    )
    def test_a_failure_is_named_once_and_changes_nothing(
        self, monitor, lists, server, caplog, monkeypatch, reply, cause
    ):
        monkeypatch.setattr(alertmanager_api, "MAX_BODY", 100)
        monitor.send(alert())
        lists("suppressed")
        server.on("/api/v2/alerts", reply)
        poll = silences.Poll()
        poll.run()
        poll.run()
        assert (state()[0], caplog.text.count(cause)) == ("silenced", 1)

    def test_nothing_is_asked_without_an_address_or_an_alert(self, monitor, lists, server, monkeypatch):
        silences.Poll().run()
        monitor.send(alert())
        monkeypatch.delenv("ALERTMANAGER_URL")
        silences.Poll().run()
        assert server.requests == []
        with pytest.raises(IntegrationError, match="Set ALERTMANAGER_URL"):
            alertmanager_api.check()


@pytest.mark.system
def test_with_a_real_alertmanager(monitor, server, tmp_path, monkeypatch, workers):
    """It posts to a recording server, and the test hands each delivery on, so that one thread has the database."""
    config = {
        "route": {"receiver": "hook", "group_by": ["alertname"], "group_wait": "0s"}
        | {"group_interval": "1s", "repeat_interval": "1s"},
        "receivers": [{"name": "hook", "webhook_configs": [{"url": server.on("/hook", Reply(200))}]}],
        "inhibit_rules": [
            {"source_matchers": ["alertname=InfoInhibitor"], "target_matchers": ["alertname=Minor"]}
        ],
    }
    monkeypatch.setattr(repeats, "MARGIN", timedelta(seconds=1))

    def until(condition):
        def probe():
            while server.requests:
                monitor.deliver(server.requests.pop(0).body)
            silences.expire_unheard()
            silences.Poll().run()
            return condition()

        eventually(probe)

    def are(**wanted):
        return lambda: dict(Alert.objects.values_list("name", "status")) == wanted

    with monitoring.alertmanager(tmp_path, config) as url, httpx.Client(base_url=f"{url}/api/v2/") as api:

        def fire(name, **times):
            labels = {"alertname": name, "service": "inventory"}
            api.post("alerts", json=[{"labels": labels, **times}]).raise_for_status()

        for name in ("Major", "Minor", "Watchdog"):
            fire(name)
        until(lambda: Alert.objects.filter(due_at__lt=timezone.now() + timedelta(hours=1)).count() == 2)
        period = {
            "startsAt": timezone.now().isoformat(),
            "endsAt": (timezone.now() + timedelta(hours=1)).isoformat(),
        }
        matchers = [{"name": "alertname", "value": "Major", "isRegex": False}]
        silence = api.post(
            "silences", json={"matchers": matchers, "createdBy": "test", "comment": "x", **period}
        )
        fire("InfoInhibitor")
        until(are(Major="vanished", Minor="vanished"))

        monkeypatch.setenv("ALERTMANAGER_URL", url)
        assert "(4 now)" in alertmanager_api.check()
        until(are(Major="silenced", Minor="silenced"))
        fire("Minor", endsAt=timezone.now().isoformat())
        until(are(Major="silenced", Minor="vanished"))

        monkeypatch.delenv("ALERTMANAGER_URL")
        api.delete(f"silence/{silence.json()['silenceID']}").raise_for_status()
        until(are(Major="firing", Minor="vanished"))
        assert (Watchdog.objects.count(), watchdogs.quiet().count()) == (1, 0)
    until(lambda: watchdogs.quiet().exists())
    workers.drain()
    assert (Incident.objects.count(), Proposal.objects.count()) == (1, 0)
    assert "incident.alerts_cleared" not in factories.events()
    monkeypatch.setenv("ALERTMANAGER_URL", url)
    with pytest.raises(IntegrationError, match="Check Alertmanager"):
        alertmanager_api.check()
