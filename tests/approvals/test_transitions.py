from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.actions import system_user
from accounts.models import Team
from approvals import execution, notifying, operations, proposing, transitions
from approvals.models import Proposal
from approvals.review import evidence
from audit.models import Entry
from incidents import health
from incidents.models import Incident
from tests.approvals.entry_points import now, page_of
from tests.approvals.faults import reconfigure
from tests.support import factories
from tests.support.target import propose_resolving, propose_restart, sign


def test_an_expired_proposal_cannot_be_signed(entry_point, proposal, approver, clock, settings):
    clock.advance(settings.PROPOSAL_TTL_S)
    assert entry_point.sign(approver, proposal).status == 409
    assert (now(proposal).status, factories.events("proposal.")[-1]) == ("expired", "proposal.expired")


def test_health_is_asked_afresh_at_signing(entry_point, proposal, approver, target):
    target.healthy.touch()
    answer = entry_point.sign(approver, proposal)
    assert (answer.status, now(proposal).status) == (409, "stale")
    assert "was down when this was proposed, and is operational now" in answer.text


def test_an_edited_executor_makes_it_stale(entry_point, proposal, approver, target):
    reconfigure(target.service, restart={"command": ["/bin/never"]})
    answer = entry_point.sign(approver, proposal)
    assert (answer.status, now(proposal).status) == (409, "stale")
    assert "was edited" in answer.text
    shown = entry_point.read(approver, proposal)
    assert "echo restarted" in shown
    assert "/bin/never" in shown


def test_an_altered_row_is_stale(entry_point, proposal, approver):
    Proposal.objects.update(reason="Something else.")
    assert "no longer matches its digest" in entry_point.sign(approver, proposal).text


def test_a_removed_action_is_stale(entry_point, proposal, approver, remove):
    remove(operations.registry, "restart_service")
    assert "no longer exists" in entry_point.sign(approver, proposal).text


def test_new_logs_and_worse_health_make_nothing_stale(entry_point, engineer, approver, target):
    target.healthy.touch()
    proposal = propose_restart(engineer)
    target.healthy.unlink()
    target.log.write_text("2025-01-31T14:09:00Z ERROR worse\n")
    assert entry_point.sign(approver, proposal).status == 200


def test_proposing_replaces_a_dead_proposal(proposal, engineer, target):
    target.healthy.touch()
    assert propose_restart(engineer).pk != proposal.pk
    assert now(proposal).status == "stale"


def test_an_expired_proposal_cannot_be_refused(entry_point, proposal, approver, clock, settings):
    clock.advance(settings.PROPOSAL_TTL_S)
    assert (entry_point.refuse(approver, proposal).status, now(proposal).status) == (409, "expired")


def test_the_scheduler_ends_what_nobody_opens(proposal, engineer, target, clock, settings):
    factories.incident()
    resolution = propose_resolving(engineer)
    transitions.end_stale()
    transitions.expire_overdue()
    assert (now(proposal).status, now(resolution).status) == ("pending", "pending")
    target.healthy.touch()
    health.refresh(target.service)
    assert "Signing will not run it" in page_of(engineer, proposal)
    transitions.end_stale()
    clock.advance(settings.PROPOSAL_TTL_S)
    transitions.expire_overdue()
    assert factories.events("proposal.")[2:] == ["proposal.stale", "proposal.expired"]


def test_one_faulty_operation_keeps_no_other_proposal_alive(proposal, engineer, target, monkeypatch):
    factories.incident()
    propose_resolving(engineer)
    monkeypatch.setattr(operations.registry["resolve_incident"], "facts", lambda proposal: 1 / 0)
    reconfigure(target.service, restart=None)
    transitions.end_stale()
    assert now(proposal).status == "stale"
    assert "Would run now" not in page_of(engineer, proposal)


@pytest.mark.parametrize(
    ("kind", "minutes", "status"), [("Restart", 0, 409), ("restart", -5, 200), ("deploy", 0, 200)]
)
def test_someone_elses_restart_makes_it_stale(entry_point, proposal, approver, target, kind, minutes, status):
    target.service.changes.create(kind=kind, time=timezone.now() + timedelta(minutes=minutes))
    answer = entry_point.sign(approver, proposal)
    assert (answer.status, "Someone else has restarted" in answer.text) == (status, status == 409)


def test_a_restart_reported_by_a_fast_clock_does_not_spoil_later_proposals(engineer, approver, target):
    target.service.changes.create(kind="restart", time=timezone.now() + timedelta(minutes=2))
    assert sign(approver, propose_restart(engineer)).status == "approved"


@pytest.mark.parametrize("change", ["A new alert has fired", "is down now", "already resolved"])
def test_a_resolution_goes_stale(entry_point, engineer, approver, target, change):
    target.healthy.touch()
    sender = factories.api(factories.user("monitor", "sender"))

    def fire(name):
        alert = {"title": name, "service": "inventory"}
        assert sender.post("/api/v1/alerts/generic/", alert).status_code < 300

    fire("Slow")
    proposal = propose_resolving(engineer)
    assert "still has alerts firing" in proposal.how
    fire("Slow")
    assert transitions.staleness(now(proposal)) == []
    if "alert" in change:
        fire("Failing")
    elif "down" in change:
        target.healthy.unlink()
    else:
        Incident.objects.update(status="resolved", resolved_at=timezone.now())
    answer = entry_point.sign(approver, proposal)
    assert (answer.status, change in answer.text, now(proposal).status) == (409, True, "stale")


def test_what_is_signed_and_never_started_does_not_hold_the_service(proposal, approver, target, clock):
    sign(approver, proposal)
    execution.cancel_unstartable()
    assert now(proposal).status == "approved"
    clock.advance(execution.LATE_START.total_seconds())
    execution.cancel_unstartable()
    assert (now(proposal).status, target.status) == ("stale", "down")


def test_proposing_afresh_keeps_the_reason_and_its_reads(
    entry_point, engineer, approver, target, clock, settings
):
    read = evidence.Item(
        tool="search_service_logs", result={"lines": ["pool exhausted"]}, time=timezone.now()
    )
    old = proposing.submit(
        user=engineer,
        action="restart_service",
        arguments={"name": "inventory"},
        reason="The pool is exhausted.",
        origin=proposing.Origin(author="some-model", reads=[read]),
    )
    assert entry_point.act(engineer, old, "afresh").status == 409
    clock.advance(settings.PROPOSAL_TTL_S)
    transitions.expire_overdue()
    assert "afresh" in entry_point.read(engineer, old)
    assert entry_point.act(approver, old, "afresh").status == 403
    assert [entry_point.act(engineer, old, "afresh").status < 300 for _ in range(2)] == [True, True]
    new = Proposal.objects.get(status="pending")
    assert (new.reason, new.author, new.evidence[-1]) == (old.reason, "some-model", old.evidence[-1])
    assert new.evidence[0]["time"] > old.evidence[0]["time"]
    assert Entry.objects.get(proposal=new.pk).data["repeats"] == f"#{old.pk}"
    assert f'href="{new.get_absolute_url()}"' in page_of(approver, old)
    assert entry_point.sign(approver, new).status == 200


def test_afresh_after_a_recovery_links_the_stale_one_and_drops_its_reason(
    entry_point, proposal, engineer, approver, target
):
    target.healthy.touch()
    assert entry_point.sign(approver, proposal).status == 409
    new = proposing.propose_afresh(proposal.pk, user=engineer)
    page = page_of(approver, new)
    assert (proposal.reason, new.reason, "It is down." in page) == ("It is down.", "", False)
    assert f'This repeats <a href="{proposal.get_absolute_url()}"' in page
    assert "was down when this was proposed, and is operational now" in page
    assert (
        factories.api(approver).get(f"/api/v1/proposals/{new.pk}/").json()["briefing"]["predecessor"]
        == proposal.pk
    )


@pytest.mark.parametrize("team", [None, "billing"])
def test_a_reason_repeated_from_the_agent_is_shown_as_the_agents(team, engineer, approver, target):
    agent = system_user(team and Team.objects.create(name=team))
    request = {"action": "restart_service", "arguments": {"name": "inventory"}}
    old = proposing.propose(user=agent, reason="It is down.", **request)
    reconfigure(target.service, restart={"command": ["true"]})
    transitions.end_stale()
    new = proposing.propose_afresh(old.pk, user=engineer)
    assert new.author == Entry.objects.get(proposal=new.pk).data["author"] == agent.username
    assert "in the words of the agent<" in page_of(approver, new)
    auditor = factories.browser(factories.user("aud", "auditor"))
    assert "In the words of the agent." in auditor.get(f"/audit/actions/{new.pk}/").text
    assert "Asked by the agent<" in auditor.get(f"/audit/actions/{old.pk}/").text
    assert "In the words of the agent: It is down." in notifying._request(new)


def test_whoever_proposes_afresh_is_its_requester(proposal, target):
    both = factories.user("max", "engineer", "approver")
    reconfigure(target.service, restart={"command": ["true"]})
    transitions.end_stale()
    by_htmx = factories.browser(both).post(
        proposal.get_absolute_url(), {"do": "afresh"}, headers={"HX-Request": "true"}
    )
    new = Proposal.objects.get(status="pending")
    assert by_htmx["HX-Redirect"] == new.get_absolute_url()
    assert (new.requested_by, new.author) == (both, "erin")
    assert "someone else must decide" in page_of(both, new)
