from approvals import operations
from approvals.models import Proposal
from tests.approvals.doors import now
from tests.approvals.faults import reconfigure
from tests.support import factories
from tests.support.estate import propose_restart


def test_an_expired_proposal_cannot_be_signed(door, proposal, approver, clock, settings):
    clock.advance(settings.PROPOSAL_TTL_S)
    assert door.sign(approver, proposal).status == 409
    assert (now(proposal).status, factories.events("proposal.")[-1]) == ("expired", "proposal.expired")


def test_health_is_asked_afresh_at_signing(door, proposal, approver, target):
    target.healthy.touch()
    answer = door.sign(approver, proposal)
    assert (answer.status, now(proposal).status) == (409, "stale")
    assert "was down when this was proposed, and is operational now" in answer.text


def test_an_edited_executor_makes_it_stale(door, proposal, approver, target):
    reconfigure(target.service, restart={"command": ["true"]})
    answer = door.sign(approver, proposal)
    assert (answer.status, now(proposal).status) == (409, "stale")
    assert "was edited" in answer.text


def test_an_altered_row_is_stale(door, proposal, approver):
    Proposal.objects.update(reason="Something else.")
    assert "no longer matches its digest" in door.sign(approver, proposal).text


def test_a_removed_action_is_stale(door, proposal, approver, monkeypatch):
    monkeypatch.delitem(operations.registry, "restart_service")
    assert "no longer exists" in door.sign(approver, proposal).text


def test_new_logs_and_worse_health_make_nothing_stale(door, engineer, approver, target):
    target.healthy.touch()
    proposal = propose_restart(engineer)
    target.healthy.unlink()
    target.log.write_text("2025-01-31T14:09:00Z ERROR worse\n")
    assert door.sign(approver, proposal).status == 200


def test_proposing_replaces_a_dead_proposal(proposal, engineer, target):
    target.healthy.touch()
    assert propose_restart(engineer).pk != proposal.pk
    assert now(proposal).status == "stale"
