"""Who hears of an incident, and when."""

import pytest

from incidents.models import Incident
from incidents.oncall.queries import to_page
from notifications import digests
from tests.support import factories
from tests.support.alerts import alert

URL = "/api/v1/incidents/INC-001/"


def test_the_team_and_whoever_is_on_call_hear_of_its_opening_rise_and_end(channels, rota, monitor, api, wait):
    monitor.send(alert(severity="low"))
    wait()
    assert (channels.heard("room"), channels.heard("ann")) == (["Opened"], [])
    monitor.send(alert("Down", severity="critical"))
    wait()
    monitor.send(alert(severity="low", end=5), alert("Down", severity="critical", end=5))
    api.post(f"{URL}resolve/", {"rationale": "The rollback cured it."})
    wait(3600)
    assert channels.heard("room") == ["Opened", "Raised", "Resolved"]
    assert channels.heard("ann") == ["Raised", "Resolved"]
    assert channels.heard("other") == channels.heard("bo") == []
    page = channels.messages("ann")[0]
    assert page["title"] == "Raised: INC-001, SEV1 on inventory"
    assert page["message"].splitlines()[:2] == [
        "https://ops.example.com/incidents/INC-001/",
        "HighErrorRate: Lookups fail",
    ]


def test_unacknowledged_it_goes_to_the_next_and_then_the_team_once_each(channels, rota, monitor, wait):
    monitor.send(alert())
    wait(590)
    assert channels.heard("bo") == []
    wait(20)
    assert (channels.heard("bo"), channels.heard("room")) == (["Not acknowledged"], ["Opened"])
    for _ in range(3):
        wait(610)
    assert channels.heard("room") == ["Opened", "Still not acknowledged"]
    assert (channels.heard("ann"), channels.heard("bo")) == (["Opened"], ["Not acknowledged"])
    assert factories.events("incident.escalated") == ["incident.escalated"] * 2


def test_with_nobody_next_who_has_a_channel_it_goes_straight_to_the_team(channels, shift, monitor, wait):
    shift("Ann")
    shift("Cy", days=1)
    monitor.send(alert())
    wait(610)
    assert channels.heard("room") == ["Opened", "Still not acknowledged"]
    wait(610)
    assert len(channels.heard("room")) == 2


def test_one_that_no_team_owns_says_that_nobody_was_told_and_escalates_to_all(
    channels, monitor, engineer, wait
):
    monitor.send(alert(service="ghost"))
    wait()
    assert "nobody was told" in factories.browser(engineer).get("/incidents/INC-001/").text
    wait(610)
    assert channels.heard("room") == channels.heard("other") == ["Still not acknowledged"]


@pytest.mark.parametrize("how", ["acknowledged", "lowered", "cleared", "merged"])
def test_what_stops_an_escalation(channels, rota, monitor, api, wait, how):
    monitor.send(alert())
    if how == "acknowledged":
        api.post(f"{URL}acknowledge/")
    elif how == "lowered":
        api.patch(URL, {"severity": "SEV3"})
    elif how == "cleared":
        monitor.send(alert(end=5))
    else:
        api.post(f"{URL}merge/", {"into": factories.incident().id})
    wait(610)
    wait(610)
    assert factories.events("incident.escalated") == channels.heard("bo") == []


def test_a_broken_channels_file_delays_an_escalation_and_does_not_lose_it(channels, monitor, wait):
    monitor.send(alert())
    wait()
    channels.path.write_text("channels: 7")
    wait(610)
    channels.set(room={})
    wait(60)
    assert channels.heard("room") == ["Opened", "Still not acknowledged"]


def test_the_rota_is_read_narrowest_first_and_by_role(shift, inventory):
    def order():
        return [[one.person for one in step] for step in to_page(inventory)]

    assert order() == [[], []]
    shift("Ann", team=inventory.owner)
    shift("Ann", days=1, team=inventory.owner)
    assert order() == [["Ann"], []]
    shift("Di", "primary", days=1, team=inventory.owner)
    assert order() == [["Ann"], ["Di"]]
    shift("Ed", "manager")
    assert order() == [["Ann"], ["Ed"]]
    shift("Bo", "Secondary", service=inventory)
    shift("Cy", "L1", service=inventory)
    assert order() == [["Cy"], ["Bo"]]


def test_whoever_is_assigned_is_told(channels, monitor, api, wait):
    factories.user("bo", "engineer")
    monitor.send(alert())
    wait()
    api.post(f"{URL}assign/", {"user": "bo"})
    wait()
    assert (channels.heard("bo"), channels.heard("room")) == (["Assigned to you"], ["Opened"])


def test_a_storm_ends_in_a_digest_with_the_worst_first(channels, monitor, api, wait):
    channels.set(room={})
    monitor.send(*(alert(service=f"ghost-{number}", severity="low") for number in range(30)))
    monitor.send(alert("DiskFull", severity="critical"))
    wait()
    assert len(channels.heard("room")) == digests.STORM
    api.post("/api/v1/incidents/INC-007/merge/", {"into": "INC-001"})
    wait(digests.WAIT_S + 1)
    [digest] = channels.messages("room")[digests.STORM :]
    lines = digest["message"].splitlines()
    assert digest["title"] == "Digest: 24 messages"
    assert (lines[1], lines[-1]) == (
        "Opened: INC-031, SEV1 on inventory. DiskFull: Lookups fail",
        "And 9 more.",
    )
    wait(120)
    monitor.send(alert(service="later", severity="low"))
    wait()
    assert channels.heard("room")[-1] == "Opened"


def test_a_restricted_service_is_named_only_to_its_own_team(channels, vault, shift, monitor, wait):
    member = factories.user("ann", "engineer", teams=["security"])
    factories.user("bo", "engineer")
    shift("Ann")
    shift("Bo")
    outsiders = {"all": {}, "both": {"teams": ["security", "web"]}, "bo": {"people": ["bo"]}}
    channels.set(own={"teams": ["security"]}, ann={"people": ["ann"]}, **outsiders)
    monitor.send(alert(service="vault", notes={"summary": "The vault is sealed"}))
    monitor.send(alert("Timeouts", service="ghost", notes={"summary": "Calls to vault-0 time out"}))
    wait()
    factories.api(member).post(f"{URL}updates/", {"text": "The vault is still sealed."})
    wait(610)
    for _ in range(8):
        factories.api(member).post(
            "/api/v1/incidents/", {"title": "Sealed", "severity": "SEV1", "service": "vault"}
        )
    wait(digests.WAIT_S + 1)
    assert "Digest" in channels.heard("all")
    for name in outsiders:
        assert channels.messages(name)
        assert "vault" not in str(channels.messages(name)).lower()
        assert "sealed" not in str(channels.messages(name)).lower()
    assert "The vault is sealed" in channels.messages("ann")[0]["message"]
    assert "The vault is still sealed." in str(channels.messages("own"))


def test_without_channels_nothing_escalates(monitor):
    monitor.send(alert())
    assert Incident.objects.get().escalate_at is None
