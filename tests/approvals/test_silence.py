from datetime import datetime

import httpx
import pytest

from core.errors import Conflict
from incidents.alerts import silences
from incidents.models import Incident
from tests.support import factories, monitoring
from tests.support.alerts import Monitor, alert, storm
from tests.support.http import HANG_UP, Reply
from tests.support.programs import eventually
from tests.support.target import propose, watch


def silence(person):
    return propose(person, "silence_alerts", incident_id="INC-001", minutes=30)


@pytest.fixture
def monitor(target, server, monkeypatch):
    monkeypatch.setenv("ALERTMANAGER_URL", server.url)
    return Monitor()


@pytest.mark.system
def test_a_real_alertmanager_silences_these_alerts_alone(
    monitor, server, engineer, carry_out, workers, clock, tmp_path, monkeypatch
):
    hook = {"name": "hook", "webhook_configs": [{"url": server.on("/hook", Reply(200))}]}
    config = {"route": {"receiver": "hook", "group_wait": "0s"}, "receivers": [hook]}
    # Seconder stores the first label masked, and the last would be a pattern if it were taken for one.
    ours = {"alertname": "Down", "service": "inventory", "dsn": "password=hunter2222", "path": '/a.*"é'}
    others = {"alertname": "Down", "service": "payments"}
    with monitoring.alertmanager(tmp_path, config) as url, httpx.Client(base_url=f"{url}/api/v2/") as api:
        monkeypatch.setenv("ALERTMANAGER_URL", url)
        api.post("alerts", json=[{"labels": ours}]).raise_for_status()
        monitor.deliver(eventually(lambda: server.requests)[0].body)
        api.post("alerts", json=[{"labels": others}]).raise_for_status()
        assert "Propose a silence" in factories.browser(engineer).get("/incidents/INC-001/").text
        done = carry_out(silence(engineer))
        assert (done.status, "hunter2222" in done.how) == ("succeeded", False)
        states = {one["labels"]["service"]: one["status"]["state"] for one in api.get("alerts").json()}
        assert states == {"inventory": "suppressed", "payments": "active"}
        (made,) = api.get("silences").json()
        length = datetime.fromisoformat(made["endsAt"]) - datetime.fromisoformat(made["startsAt"])
        assert (round(length.total_seconds() / 60), made["id"]) == (30, done.output)
        silences.Poll().run()
    watch(workers, clock, 20)
    incident = Incident.objects.get()
    assert (incident.alerts.get().status, incident.is_open, done.effect) == ("silenced", True, "unclear")
    assert not incident.proposals.filter(action="resolve_incident")
    assert not incident.service.changes.exists()


@pytest.mark.parametrize(
    ("listed", "second", "status", "said"),
    [
        (True, Reply(400), "failed", "1 of 2 silences"),
        (True, Reply(504), "unknown", "1 of 2 silences"),
        (True, HANG_UP, "unknown", "1 of 2 silences"),
        (False, None, "failed", "lists none"),
        (None, None, "failed", "Nothing was silenced"),
    ],
)
def test_a_failure_says_how_far_it_got(monitor, server, engineer, carry_out, listed, second, status, said):
    alerts = [alert("One"), alert("Two")]
    monitor.send(*alerts)
    server.on("/api/v2/alerts", Reply(500) if listed is None else Reply(json=alerts if listed else []))
    server.on("/api/v2/silences", Reply(json={"silenceID": "a"}), second)
    done = carry_out(silence(engineer))
    assert (done.status, said in done.outcome) == (status, True)


@pytest.mark.parametrize("change", ["ended", "moved"])
def test_it_goes_stale(monitor, engineer, carry_out, monkeypatch, server, change):
    monitor.send(alert())
    proposal = silence(engineer)
    if change == "ended":
        monitor.send(alert(end=5))
    else:
        monkeypatch.setenv("ALERTMANAGER_URL", f"{server.url}/other")
    with pytest.raises(Conflict, match="stale"):
        carry_out(proposal)


def test_what_cannot_be_silenced_is_refused(monitor, engineer, target, monkeypatch):
    factories.incident(target.service)
    with pytest.raises(Conflict, match="no alert of Alertmanager's"):
        silence(engineer)
    monitor.deliver(storm(51))
    with pytest.raises(Conflict, match="over 50 alerts"):
        propose(engineer, "silence_alerts", incident_id=Incident.objects.first().id)
    monkeypatch.delenv("ALERTMANAGER_URL")
    with pytest.raises(Conflict, match="Set ALERTMANAGER_URL"):
        silence(engineer)
