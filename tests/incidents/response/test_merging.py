import pytest
import yaml
from django.core.management import call_command

from approvals import transitions
from approvals.models import Proposal
from incidents.models import Incident
from tests.approvals.faults import reconfigure
from tests.support import factories
from tests.support.alerts import alert
from tests.support.target import propose_resolving

ONE, TWO, THREE = (f"/api/v1/incidents/INC-00{number}/" for number in (1, 2, 3))
WHY = {"rationale": "The database is back."}


@pytest.fixture
def orders(db):
    return factories.service("orders", owner="web")


@pytest.fixture
def merged(monitor, orders, api):
    """INC-002, of orders, is merged into INC-001, of inventory."""
    monitor.send(alert("Stock"))
    monitor.send(alert("Orders", service="orders"))
    api.post(f"{TWO}notes/", {"text": "Before the merge."})
    api.post(f"{TWO}acknowledge/")
    assert api.post(f"{TWO}merge/", {"into": "inc-1"}).json()["merged_into"] == "INC-001"


def contents(api, url):
    alerts, notes = (api.get(f"{url}{part}/").json()["results"] for part in ("alerts", "notes"))
    assert len(api.get(url).json()["alerts"]) == len(alerts)
    return sorted([*(one["name"] for one in alerts), *(one["text"] for one in notes)])


def test_alerts_notes_and_later_alerts_follow_and_come_back(merged, monitor, engineer, api):
    monitor.send(alert("Later", service="orders", severity="critical"))
    assert contents(api, ONE) == ["Before the merge.", "Later", "Orders", "Stock"]
    one = api.get(ONE).json()
    assert (one["severity"], one["assignee"], one["alert_counts"]["firing"]) == ("SEV1", "erin", 3)
    assert [one["id"] for one in api.get("/api/v1/incidents/?status=open").json()["results"]] == ["INC-001"]
    assert "INC-002" not in factories.browser(engineer).get("/").text
    assert [one["condition"] for one in api.get("/api/v1/services/").json()["results"]] == [
        "operational",
        "failing",
    ]
    assert api.post(f"{TWO}unmerge/").json()["merged_into"] is None
    assert (contents(api, ONE), contents(api, TWO)) == (["Stock"], ["Before the merge.", "Later", "Orders"])
    assert api.post(f"{TWO}unmerge/").json()["code"] == "not_merged"


def test_they_are_resolved_and_reopened_together_once_all_alerts_clear(channels, merged, monitor, api, wait):
    monitor.send(alert("Stock", end=5))
    assert api.post(f"{ONE}resolve/", WHY).json()["code"] == "needs_approval"
    monitor.send(alert("Orders", service="orders", end=5))
    wait(310)
    assert [one.target for one in Proposal.objects.all()] == ["INC-001"]
    assert api.post(f"{TWO}resolve/", WHY).json()["code"] == "merged"
    api.post(f"{ONE}resolve/", WHY)
    wait()
    assert set(Incident.objects.values_list("status", flat=True)) == {"resolved"}
    assert channels.heard("other")[-1] == channels.heard("room")[-1] == "Resolved"
    assert api.patch(TWO, {"status": "open"}).json()["code"] == "merged"
    api.patch(ONE, {"status": "open"})
    assert set(Incident.objects.values_list("status", "resolved_at")) == {("open", None)}


def test_one_delivery_for_both_is_recorded_once_and_lowers_nothing(merged, monitor, api):
    api.patch(ONE, {"severity": "SEV3"})
    worse = [alert("A", service="orders", severity="critical"), alert("B", severity="critical")]
    monitor.send(*worse)
    assert api.get(ONE).json()["severity"] == "SEV1"
    ends = [alert("Stock"), alert("Orders", service="orders"), *worse]
    monitor.send(*({**one, "status": "resolved", "endsAt": "2025-03-31T14:05:00Z"} for one in ends))
    assert factories.events("incident.alerts_") == ["incident.alerts_cleared"] * 2


def test_merging_on_takes_all_along_and_makes_no_circle(merged, api):
    factories.incident(severity="SEV3")
    assert api.post(f"{ONE}merge/", {"into": "INC-002"}).json()["code"] == "merged"
    assert api.post(f"{ONE}merge/", {"into": "INC-001"}).status_code == 400
    assert api.post(f"{TWO}merge/", {"into": "INC-001"}).status_code == 200
    api.post(f"{ONE}merge/", {"into": "INC-003"})
    three = api.get(THREE).json()
    assert (api.get(TWO).json()["merged_into"], three["severity"], three["alert_state"]) == (
        "INC-003",
        "SEV2",
        "firing",
    )
    for url in (ONE, TWO):
        api.post(f"{url}unmerge/")
    assert api.get(THREE).json()["alert_state"] is None


def test_merging_is_no_way_round_a_services_rules(inventory, orders, engineer, api):
    reconfigure(orders, approval={"resolve": "signed", "quorum": 2})
    factories.incident(inventory)
    factories.incident(orders)
    before = [propose_resolving(engineer, id_) for id_ in ("INC-001", "INC-002")]
    api.post(f"{TWO}merge/", {"into": "INC-001"})
    transitions.end_stale()
    assert [Proposal.objects.get(pk=one.pk).status for one in before] == ["stale", "stale"]
    assert "rules of orders" in api.post(f"{ONE}resolve/", WHY).json()["detail"]
    assert api.get(f"/api/v1/proposals/{propose_resolving(engineer).pk}/").json()["signatures_needed"] == 2


def test_only_incidents_with_the_same_readers_merge(inventory, vault, api):
    member = factories.user("sam", "engineer", teams=["security"])
    for service in (inventory, vault, vault):
        factories.incident(service)
    assert api.post(f"{ONE}merge/", {"into": "INC-002"}).status_code == 404
    for url, into in [(ONE, "INC-002"), (TWO, "INC-001")]:
        assert factories.api(member).post(f"{url}merge/", {"into": into}).json()["code"] == "restricted"
    form = factories.browser(member).get("/incidents/INC-002/merge/").text
    assert ('value="INC-003"' in form, 'value="INC-001"' in form) == (True, False)
    assert (
        factories.browser(member).post("/incidents/INC-002/merge/", {"into": "INC-003"}).url
        == "/incidents/INC-003/"
    )


def test_a_service_that_becomes_restricted_leaves_the_incident_that_it_was_merged_into(
    merged, engineer, api, tmp_path, capsys
):
    path = tmp_path / "services.yaml"
    path.write_text(yaml.safe_dump({"services": [{"name": "orders", "owner": "web", "restricted": True}]}))
    call_command("load", "services", str(path))
    assert "Unmerged" in capsys.readouterr().out
    assert contents(api, ONE) == ["Stock"]
    assert "orders" not in factories.browser(engineer).get("/incidents/INC-001/").text.lower()
