"""Resolving alone, and the automatic proposal."""

import pytest

from approvals.models import Proposal
from audit.models import Entry
from incidents.alerts.models import Alert
from incidents.models import Incident
from tests.approvals.faults import reconfigure
from tests.support import factories
from tests.support.alerts import alert
from tests.support.target import propose_resolving, sign

URL = "/api/v1/incidents/INC-001/"
WHY = {"rationale": "The rollback cured it."}


def test_once_it_is_over_an_engineer_resolves_it_alone_and_the_log_says_so(monitor, api):
    monitor.send(alert())
    refused = api.post(f"{URL}resolve/", WHY)
    assert (refused.status_code, refused.json()["code"]) == (409, "needs_approval")
    monitor.send(alert(end=5))
    assert api.post(f"{URL}resolve/", {"rationale": "ok"}).json()["code"] == "bad_rationale"
    assert api.post(f"{URL}resolve/", WHY).json()["status"] == "resolved"
    entry = Entry.objects.get(event="incident.resolved")
    assert (entry.actor, entry.data["alone"], entry.data["rationale"]) == ("erin", True, WHY["rationale"])
    assert api.post(f"{URL}resolve/", WHY).json()["code"] == "already_resolved"
    assert not Proposal.objects.exists()


@pytest.mark.parametrize("state", [Alert.Status.SILENCED, Alert.Status.VANISHED])
def test_an_alert_that_was_not_seen_to_recover_takes_a_signature(inventory, api, state):
    factories.incident(inventory, alert_state=state)
    assert "no recovery" in api.post(f"{URL}resolve/", WHY).json()["detail"]


def test_health_is_asked_afresh(target, api):
    factories.incident(target.service)
    target.service.status = "operational"
    target.service.save()
    assert "inventory is down" in api.post(f"{URL}resolve/", WHY).json()["detail"]
    target.healthy.touch()
    assert api.post(f"{URL}resolve/", WHY).status_code == 200


def test_a_service_can_keep_the_second_person(inventory, engineer, approver, api):
    reconfigure(inventory, approval={"resolve": "signed"})
    factories.incident(inventory)
    browser = factories.browser(engineer)
    assert "Propose resolving" in browser.get("/incidents/INC-001/").text
    refused = browser.post("/incidents/INC-001/resolve/", WHY).text
    assert ("keep a second person" in refused, WHY["rationale"] in refused) == (True, True)
    sign(approver, propose_resolving(engineer))
    assert browser.get("/incidents/INC-001/resolve/").url == "/incidents/INC-001/"


def test_the_automatic_proposal_waits_for_five_quiet_minutes_and_pages_nobody(channels, monitor, wait):
    monitor.send(alert())
    monitor.send(alert(end=1))
    wait(200)
    monitor.send(alert(start=4))
    monitor.send(alert(start=4, end=5))
    wait(200)
    assert not Proposal.objects.exists()
    wait(110)
    assert Proposal.objects.get().title == "Resolve INC-001"
    wait(700)
    monitor.send(alert(start=20))
    wait()
    assert Proposal.objects.get().status == "stale"
    assert [one for one in channels.messages("room") if "/approvals/" in one["message"]] == []


def test_approvers_are_asked_once_a_person_joins_it(channels, monitor, engineer, approver, wait):
    monitor.send(alert())
    monitor.send(alert(end=1))
    wait(310)
    proposal = propose_resolving(engineer)
    wait()
    sign(approver, proposal)
    wait()
    assert channels.heard("room") == ["Opened", "Needs a signature", "Resolved", "Succeeded"]
    assert (Proposal.objects.count(), Incident.objects.get().status) == (1, "resolved")
