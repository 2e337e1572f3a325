"""What follows from an incident's finding."""

import pytest

from accounts.actions import system_user
from approvals.models import Proposal
from audit.models import Entry
from diagnosis.findings import actions
from incidents import health
from incidents.models import Incident, Service
from tests.agent.findings.test_findings import POOL, Shop
from tests.support import factories
from tests.support.target import propose_restart


@pytest.fixture
def shop(db, tmp_path, workers, settings):
    settings.AGENT_AUTO_INVESTIGATE = True
    return Shop(tmp_path, workers)


def findings(channels, name):
    return [one["message"] for one in channels.messages(name) if one["title"].startswith("Finding")]


@pytest.mark.parametrize("is_proposed", [True, False])
def test_the_first_finding_is_sent_once_with_a_link_to_its_remedy(
    channels, shop, engineer, wait, is_proposed
):
    channels.set(room={"teams": ["shop"]}, other={"teams": ["data"]})
    shop.log("web", POOL)
    incident = shop.open()
    if not is_proposed:
        Proposal.objects.update(status="withdrawn")
    wait(5)
    shop.fill_the_disk()
    shop.alert(incident)
    wait(20)
    wait(5)
    assert incident.findings.count() == 2
    [sent] = findings(channels, "room")
    link = f"Review a restart: https://ops.example.com/approvals/{Proposal.objects.get().pk}/"
    if not is_proposed:
        link = "Propose a restart: https://ops.example.com/approvals/new/restart_service/?name=web"
    assert sent.splitlines()[1] == link
    assert "web" in sent.splitlines()[2]
    assert channels.heard("other") == []


def test_a_restricted_incidents_finding_is_for_its_own_team(channels, shop, wait):
    channels.set(room={"teams": ["shop"]}, all={})
    Service.objects.filter(name="web").update(restricted=True)
    shop.log("web", POOL)
    shop.open(Service.objects.get(name="web"))
    wait(5)
    assert "/approvals/" in findings(channels, "room")[0]
    assert findings(channels, "all")[0].splitlines()[1:] == ["Its service is restricted."]


def test_two_incidents_with_one_cause_both_offer_the_merge(shop, engineer):
    shop.fill_the_disk()
    shop.open()
    shop.open(shop.db)
    browser = factories.browser(engineer)

    def offers():
        return ["Merge INC-001 into INC-002" in browser.get(f"/incidents/INC-00{n}/").text for n in (1, 2)]

    assert offers() == [True, True]
    browser.post("/incidents/INC-001/merge/", {"into": "INC-002"})
    assert offers() == [False, False]


def test_the_drafts_hold_the_cause_even_after_its_cure(shop, engineer, api, wait):
    shop.fill_the_disk()
    incident = shop.open()
    found = str(incident.findings.get())
    for name in ("web", "db"):
        shop.log(name)
    shop.alert(incident)
    wait(20)
    assert incident.findings.first().cause["no_remedy"] == "the fault no longer shows"

    def drafts():
        update = factories.browser(engineer).get("/incidents/INC-001/updates/").text
        return update + api.get("/api/v1/incidents/INC-001/postmortem/").text.replace("\\", "")

    assert "The likely cause is in db." in drafts()
    assert f"not confirmed by a person:** {found}" in drafts()
    actions.name_cause(incident, user=engineer, service="db", text="An export filled the disk.")
    assert drafts().count("db: An export filled the disk.") == 2


def test_a_flapping_check_brings_no_stream_of_findings_and_proposals(channels, target, settings, wait):
    settings.AGENT_AUTO_INVESTIGATE = True
    channels.set(room={})
    checks = health.Checks(0)

    def cycles(count):
        for result in "xxx." * count:
            target.healthy.unlink(missing_ok=True) if result == "x" else target.healthy.touch()
            checks.check(Service.objects.get())
            wait(10)
        return Entry.objects.exclude(event__in=["incident.escalated", "proposal.expired"]).count()

    assert cycles(6) == cycles(14)
    assert Incident.objects.count() == 1
    assert len(channels.heard("room")) <= 4, channels.heard("room")


@pytest.mark.parametrize("joined", [False, True])
def test_a_repeated_proposal_is_announced_once_it_lasts_or_a_person_joins(
    channels, target, engineer, wait, joined
):
    channels.set(room={})
    propose_restart(system_user(None))
    wait()
    target.healthy.touch()
    health.refresh(Service.objects.get())
    wait()
    target.healthy.unlink()
    propose_restart(system_user(None))
    wait()
    assert channels.heard("room") == ["Needs a signature"]
    if joined:
        propose_restart(engineer)
    wait(0 if joined else 310)
    assert channels.heard("room")[1:] == ["Needs a signature" if joined else "Still needs a signature"]
