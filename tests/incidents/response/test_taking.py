"""Acknowledging, assigning, handing over, and correcting an incident."""

from datetime import timedelta

import pytest
from django.utils import timezone

from incidents.changes.models import Change
from incidents.models import Incident
from tests.support import factories
from tests.support.alerts import alert
from tests.support.target import propose_resolving, propose_restart, sign

URL = "/api/v1/incidents/INC-001/"


@pytest.fixture
def kim(db):
    return factories.user("kim", "engineer")


def test_the_first_to_acknowledge_has_it(inventory, api, kim):
    factories.incident(inventory)
    assert (api.get(URL).json()["assignee"], api.get(URL).json()["acknowledged_at"]) == (None, None)
    first = api.post(f"{URL}acknowledge/").json()
    assert (first["assignee"], bool(first["acknowledged_at"])) == ("erin", True)
    late = factories.browser(kim).post("/incidents/INC-001/acknowledge/", follow=True)
    assert "erin acknowledged it first" in late.text
    assert api.get(URL).json() == first
    assert factories.events("incident.") == ["incident.acknowledged"]


def test_assigning_to_another_does_not_acknowledge_and_to_oneself_does(inventory, api, kim):
    factories.incident(inventory)
    given = api.post(f"{URL}assign/", {"user": "KIM"}).json()
    assert (given["assignee"], given["acknowledged_at"]) == ("kim", None)
    assert api.post(f"{URL}assign/", {"user": "erin"}).json()["acknowledged_at"]
    assert api.post(f"{URL}assign/", {"user": None}).json()["assignee"] is None
    assert factories.api(kim).post(f"{URL}acknowledge/").json()["assignee"] == "kim"
    assert [one["title"] for one in api.get(f"{URL}timeline/").json()["results"]] == [
        *("Opened", "Assigned to kim", "Acknowledged", "Left to nobody", "Assigned to kim")
    ]


def test_only_an_engineer_who_may_see_it_can_have_it(vault, kim, approver):
    factories.incident(vault)
    member = factories.api(factories.user("sam", "engineer", teams=["security"]))
    for name in ("kim", "ada", "nobody"):
        refused = member.post(f"{URL}assign/", {"user": name})
        assert (refused.status_code, refused.json()["detail"].endswith("Engineers: sam.")) == (400, True)
    assert factories.api(kim).post(f"{URL}acknowledge/").status_code == 404


def test_the_first_page_and_the_list_tell_mine_from_nobodys(inventory, engineer, api, kim):
    for title, assignee in [("Theirs", kim), ("Unowned", None), ("My own", engineer)]:
        factories.incident(inventory, title=title, assignee=assignee)
    page = factories.browser(engineer).get("/").text
    order = [">Mine<", "My own", ">Nobody&#x27;s<", "Unowned", ">With others<", "Theirs"]
    assert sorted(order, key=page.index) == order
    for name, title in [("kim", "Theirs"), ("-", "Unowned")]:
        assert [one["title"] for one in api.get(f"/api/v1/incidents/?assignee={name}").json()["results"]] == [
            title
        ]


def test_the_handover_page_says_what_happened_since_and_what_waits(
    target, engineer, approver, vault, kim, workers
):
    long_ago = timezone.now() - timedelta(days=2)
    factories.incident(title="Over long ago", status="resolved", opened_at=long_ago, resolved_at=long_ago)
    factories.incident(target.service, title="Old and open", opened_at=long_ago, assignee=engineer)
    factories.incident(vault, title="Sealed")
    Change.objects.create(service=target.service, kind="deploy", version="v7", time=timezone.now())
    sign(approver, propose_restart(engineer))
    workers.drain()
    propose_resolving(engineer, "INC-002")
    browser = factories.browser(engineer)
    page = browser.get("/handover/").text
    order = ["Old and open", "Resolve INC-002", "Opened since", "v7", "Ran since then"]
    assert sorted(order, key=page.index) == order
    assert "Restart inventory" in page.partition("Ran since then")[2]
    assert ("Over long ago" in page, "Sealed" in page) == (False, False)
    assert "Over long ago" in browser.get("/handover/", {"since": f"{long_ago:%Y-%m-%d}"}).text
    assert "Enter a valid date" in browser.get("/handover/", {"since": "soon"}).text
    assert "required" in browser.post("/handover/mine/").text
    assert "handed to kim: 1" in browser.post("/handover/mine/", {"to": "kim"}, follow=True).text
    assert Incident.objects.get(number=2).assignee == kim


def test_the_report_times_acknowledging_and_lists_the_noisiest_alerts(monitor, vault, engineer, api, clock):
    def post(service, status, title="Disk"):
        monitor.deliver({"id": title, "title": title, "service": service, "status": status}, "generic/")

    for status in ["firing", "resolved"] * 5:
        post("inventory", status)
    post("inventory", "firing", "Memory")
    post("vault", "firing")
    clock.advance(300)
    api.post(f"{URL}acknowledge/")
    report = factories.browser(engineer).get("/report/").context["report"]
    assert report.noisiest == [("Disk", "inventory", 5, 1, True), ("Memory", "inventory", 1, 1, False)]
    assert [time // timedelta(minutes=1) for time in report.to_acknowledge.times] == [5]


class TestCorrecting:
    def test_its_alerts_and_the_services_follow_and_the_new_team_is_told(
        self, channels, monitor, inventory, api, wait
    ):
        inventory.runbook = "service-down"
        inventory.save()
        monitor.send(alert(service="ghost"))
        wait()
        moved = api.patch(URL, {"service": "inventory"}).json()
        assert (moved["service"], moved["runbook"]) == ("inventory", "service-down")
        monitor.send(alert(service="ghost", end=5))
        monitor.send(alert(service="ghost", start=10), alert("Slow"))
        wait()
        assert (Incident.objects.count(), api.get(URL).json()["alert_counts"]["firing"]) == (1, 2)
        assert channels.heard("room") == ["Opened"]
        assert "Moved to the service inventory" in api.get(f"{URL}timeline/").text

    def test_the_form_offers_services_and_runbooks(self, inventory, engineer):
        factories.incident(runbook="gone")
        factories.runbook()
        browser = factories.browser(engineer)
        page = browser.get("/incidents/INC-001/edit/").text
        assert '<option value="gone" selected>gone (not loaded)' in page
        assert '<option value="service-down">Service down (service-down)' in page
        fields = {"title": "Slow", "severity": "SEV2", "status": "open", "runbook": "service-down"}
        browser.post("/incidents/INC-001/edit/", {**fields, "service": "inventory"})
        assert Incident.objects.values_list("service__name", "runbook").get() == ("inventory", "service-down")

    def test_it_can_be_hidden_but_not_revealed(self, inventory, vault, engineer, api):
        member = factories.api(factories.user("sam", "engineer", teams=["security"]))
        factories.incident(inventory, assignee=engineer)
        assert api.patch(URL, {"service": "vault"}).status_code == 404
        assert member.patch(URL, {"service": "vault"}).json()["assignee"] is None
        assert api.get(URL).status_code == 404
        for service in ("inventory", None):
            assert member.patch(URL, {"service": service}).json()["code"] == "restricted"

    def test_it_is_not_hidden_while_others_see_its_proposals(self, inventory, vault, engineer):
        factories.incident(inventory)
        propose_resolving(engineer)
        member = factories.api(factories.user("sam", "engineer", teams=["security"]))
        assert member.patch(URL, {"service": "vault"}).json()["code"] == "restricted"

    def test_moving_it_is_no_way_round_a_signature(self, api):
        factories.incident(factories.service("ledger", approval={"resolve": "signed"}))
        assert api.patch(URL, {"service": None}).json()["code"] == "needs_approval"
        both = factories.api(factories.user("root", "engineer", "admin"))
        assert both.patch(URL, {"service": None}).json()["service"] is None


def test_the_handover_page_shows_signatures_so_far_and_says_if_nobody_can_take_over(target, engineer):
    factories.incident(target.service, assignee=engineer)
    propose_restart(engineer)
    page = factories.browser(engineer).get("/handover/").text
    assert "0 of 1 signature · expires" in page
    assert "There is no other engineer" in page


def test_hand_over_leads_to_a_form_of_that_name(inventory, engineer):
    factories.incident(inventory, assignee=engineer)
    assert "<h1>Hand over INC-001" in factories.browser(engineer).get("/incidents/INC-001/assign/").text


@pytest.mark.parametrize("path", ["/incidents/", "/approvals/"])
def test_the_service_filter_suggests_the_services_that_one_may_see(inventory, vault, engineer, path):
    page = factories.browser(engineer).get(path).text
    assert 'list="service-names"' in page
    assert '<datalist id="service-names"><option value="inventory"></datalist>' in page
