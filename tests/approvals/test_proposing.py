import pytest

from accounts.actions import system_user
from approvals import proposing
from approvals.models import Proposal
from approvals.review import evidence
from core.errors import Conflict
from tests.approvals.entry_points import now, page_of
from tests.approvals.faults import reconfigure
from tests.support import factories
from tests.support.target import propose_restart, sign


def ask(person, **changes):
    asked = {"action": "restart_service", "arguments": {"name": "inventory"}, "reason": "Down."}
    return factories.api(person).post("/api/v1/proposals/", asked | changes)


def from_chat(person, *reads):
    origin = proposing.Origin(author="some-model", reads=list(reads))
    return proposing.submit(
        user=person, action="restart_service", arguments={"name": "inventory"}, reason="Do it.", origin=origin
    )


def test_the_api_proposes_and_lists(engineer, target):
    response = ask(engineer, arguments={"name": " Inventory "})
    made = response.json()
    assert response.status_code == 201
    assert (made["arguments"], made["requested_by"]) == ({"name": "inventory"}, "erin")
    assert [item["tool"] for item in made["evidence"]] == ["get_service_status", "get_runbook"]
    assert made["evidence"][1]["error"] == "No runbook is named for it."
    api = factories.api(engineer)
    assert api.get("/api/v1/proposals/?status=pending").json()["results"][0]["digest"] == made["digest"]
    assert api.get("/api/v1/proposals/?status=failed").json()["results"] == []
    assert api.get("/api/v1/proposals/?status=nonsense").status_code == 400
    assert api.get(f"/api/v1/proposals/{10**30}/").status_code == 404


def test_a_bad_proposal_is_refused_by_name(engineer, approver, target):
    factories.service("plain")
    for changes, status, code in [
        ({"action": "drop_database"}, 404, "not_found"),
        ({"arguments": {"name": "nothing"}}, 404, "not_found"),
        ({"arguments": {"name": "plain"}}, 409, "no_executor"),
        ({"arguments": {"name": "inventory", "command": "x"}}, 400, "schema_invalid"),
        ({"arguments": []}, 400, "invalid"),
        ({"reason": "x" * 2001}, 400, "invalid"),
    ]:
        response = ask(engineer, **changes)
        assert (response.status_code, response.json()["code"]) == (status, code)
    assert ask(approver).status_code == 403
    assert not Proposal.objects.exists()


def test_the_form_proposes_and_keeps_what_was_typed(engineer, target):
    browser, url = factories.browser(engineer), "/approvals/new/restart_service/"
    assert 'value="inventory"' in browser.get(url, {"name": "inventory"}).text
    refused = browser.post(url, {"name": "nothing", "reason": "My long reason"}).text
    assert "There is no service" in refused
    assert "My long reason" in refused
    assert browser.post(url, {"name": "inventory", "reason": "Down."}).url.startswith("/approvals/")
    assert "Restart inventory" in browser.get("/approvals/").text


def test_asking_again_joins_and_bars_signing(entry_point, proposal, engineer):
    both = factories.user("max", "engineer", "approver")
    joined = propose_restart(both)
    assert (joined.pk, joined.digest, joined.evidence) == (proposal.pk, proposal.digest, proposal.evidence)
    assert propose_restart(engineer).requesters.count() == 2
    assert entry_point.sign(both, proposal).status == 403
    assert entry_point.act(both, proposal, "withdraw").status == 200
    assert entry_point.sign(both, proposal).status == 403
    assert now(proposal).status == "pending"


def test_someone_who_signed_cannot_join(proposal, target):
    reconfigure(target.service, approval={"quorum": 2})
    both = factories.user("max", "engineer", "approver")
    sign(both, proposal)
    with pytest.raises(Conflict, match="cannot also ask"):
        propose_restart(both)


def test_only_a_requester_withdraws(entry_point, proposal, engineer, approver):
    assert entry_point.act(approver, proposal, "withdraw").status == 403
    assert entry_point.act(engineer, proposal, "withdraw").status == 200
    assert now(proposal).status == "withdrawn"
    assert entry_point.sign(approver, proposal).status == 409


def test_one_execution_at_a_time(proposal, engineer, approver):
    sign(approver, proposal)
    assert ask(engineer).json()["code"] == "busy"


def test_evidence_leaves_out_what_its_readers_may_not_see(target, approver):
    vault = factories.service("vault", owner="security", restricted=True)
    target.service.depends_on.add(vault)
    insider = factories.user("ina", "engineer", teams=["security"])
    read = evidence.Item(
        tool="search_service_logs",
        arguments={"service": "vault"},
        result={"lines": ["unsealed"]},
        time=vault.status_since,
    )
    page = page_of(approver, from_chat(insider, read))
    assert "Left out" in page
    assert "vault" not in page
    assert "unsealed" not in page


def unasked(prompted_by):
    origin = proposing.Origin(author="some-model", incident=factories.incident(opened_by=prompted_by))
    return proposing.submit(
        user=system_user(None),
        action="restart_service",
        arguments={"name": "inventory"},
        reason="",
        origin=origin,
    )


def test_the_agent_having_joined_unasked_does_not_keep_a_withdrawn_proposal_alive(engineer, approver, target):
    proposal = propose_restart(engineer)
    assert unasked(approver) == proposal
    assert proposing.withdraw(proposal.pk, user=engineer).status == "withdrawn"
    with pytest.raises(Conflict):
        sign(approver, proposal)


def test_two_teams_agents_with_one_reason_read_as_one(approver, admin, target):
    for team in (None, factories.service("web", owner="shop").owner):
        proposal = propose_restart(system_user(team))
    assert proposal.requesters.count() == 2
    page = page_of(approver, proposal)
    assert (proposal.asked_by, "asked too" in page) == ("the agent", False)
    assert "Asked by the agent<" in factories.browser(admin).get(f"/audit/actions/{proposal.pk}/").text
    proposing.propose(
        user=factories.user("eve", "engineer"),
        action="restart_service",
        arguments={"name": "inventory"},
        reason="Orders fail.",
    )
    assert "eve asked too" in page_of(approver, proposal)


def test_the_agents_own_proposal_outlasts_those_who_joined_it(engineer, approver, target):
    proposal = unasked(approver)
    assert propose_restart(engineer) == proposal
    proposing.withdraw(proposal.pk, user=engineer)
    assert proposing.withdraw(proposal.pk, user=approver).status == "pending"


def test_a_restart_is_tied_to_the_incident_of_what_depends_on_it(engineer, approver, target):
    checkout = factories.service("checkout", depends_on=[target.service])
    front = factories.service("front", depends_on=[checkout])
    factories.incident(factories.service("mail"))
    incident = factories.incident(front, title="The shop is away", runbook="front-down")
    proposal = propose_restart(engineer)
    assert factories.api(approver).get("/api/v1/proposals/").json()["results"][0]["incident"] == incident.id
    assert "The shop is away" in page_of(approver, proposal)
    assert proposal.evidence[-1]["error"] == "No runbook is named for it."


def test_a_restart_is_tied_to_the_incident_that_it_was_ranked_for(engineer, target):
    factories.incident(factories.service("checkout", depends_on=[target.service]))
    incident = factories.incident(factories.service("undeclared"))
    ranking = {"incident": incident.id, "causes": [{"service": "inventory"}]}
    read = evidence.Item(tool="rank_causes", result=ranking, time=incident.opened_at)
    assert from_chat(engineer, read).incident == incident


def test_a_restart_is_not_tied_to_an_incident_with_other_readers(target):
    vault = factories.service("vault", owner="security", restricted=True, depends_on=[target.service])
    factories.incident(vault)
    insider = factories.user("ina", "engineer", teams=["security"])
    assert propose_restart(insider).incident is None


def test_restarting_a_healthy_service_is_not_taken_for_a_cure(engineer, target):
    target.healthy.touch()
    factories.incident(factories.service("checkout", depends_on=[target.service]))
    assert propose_restart(engineer).incident is None
