import pytest
from django.db import IntegrityError

from approvals import execution, operations
from approvals.models import Execution
from core.errors import Conflict, Forbidden
from core.jobs import work
from integrations.executors import service_actions
from tests.approvals.entry_points import now, page_of
from tests.approvals.faults import Killed, audit_refusing, lapse_leases, reconfigure
from tests.support import factories
from tests.support.http import HANG_UP, Reply, Server
from tests.support.target import Target, propose_restart, sign


@pytest.fixture
def unknown(proposal, approver, workers, monkeypatch):
    """A proposal whose worker died just after restarting."""
    sign(approver, proposal)
    real = service_actions.execute

    def restart_and_die(restart):
        real(restart)
        raise Killed

    with monkeypatch.context() as patch:
        patch.setattr(service_actions, "execute", restart_and_die)
        with pytest.raises(Killed):
            workers.drain()
    lapse_leases()
    return now(proposal)


def test_a_redelivered_message_runs_nothing(proposal, approver, target, workers, monkeypatch):
    sign(approver, proposal)
    (message,) = (one for one in workers.published if one[0] == Execution._meta.label)
    real = service_actions.execute

    def redelivered_meanwhile(restart):
        work.perform(*message)
        return real(restart)

    monkeypatch.setattr(service_actions, "execute", redelivered_meanwhile)
    work.perform(*message)
    work.perform(*message)
    assert (target.restarts, factories.events("action.")) == (1, ["action.started", "action.succeeded"])


@pytest.mark.parametrize(
    ("reply", "status"), [(Reply(202), "succeeded"), (Reply(500), "failed"), (HANG_UP, "unknown")]
)
def test_an_http_executor_is_called_once(engineer, approver, workers, monkeypatch, reply, status):
    monkeypatch.setenv("DEPLOY_TOKEN", "tell-nobody")
    with Server() as server:
        call = {"url": server.on("/restart", reply), "headers": {"X-Token": "${DEPLOY_TOKEN}"}}
        factories.service(health=server.on("/healthz", Reply(200)), restart={"http": call})
        proposal = sign(approver, propose_restart(engineer))
        workers.drain()
    (request,) = (request for request in server.requests if request.path == "/restart")
    assert (request.method, request.headers["X-Token"]) == ("POST", "tell-nobody")
    assert now(proposal).status == status
    assert f"POST {server.url}/restart" in page_of(approver, proposal)
    assert "tell-nobody" not in page_of(approver, proposal)


def test_exit_status_alone_is_not_health(engineer, approver, workers, tmp_path):
    target = Target(tmp_path, cured=False).create()
    proposal = sign(approver, propose_restart(engineer))
    workers.drain()
    assert (now(proposal).status, target.status) == ("failed", "down")
    assert "It did not help" in now(proposal).outcome


def test_without_a_health_check_health_is_not_claimed(engineer, approver, workers, tmp_path):
    target = Target(tmp_path, health=None).create()
    proposal = sign(approver, propose_restart(engineer))
    workers.drain()
    assert (now(proposal).status, target.status) == ("succeeded", "unknown")


def test_nothing_runs_unless_its_start_is_recorded(proposal, approver, target, workers):
    sign(approver, proposal)
    with audit_refusing("action.started"):
        workers.drain()
    assert (now(proposal).status, target.restarts) == ("failed", 0)


def test_a_failed_audit_insert_rolls_the_outcome_back(proposal, approver, target, workers):
    sign(approver, proposal)
    with audit_refusing("action.succeeded"):
        work.perform(Execution._meta.label, proposal.execution.pk)
    assert (now(proposal).status, target.status, target.restarts) == ("unknown", "unknown", 1)
    assert factories.events("action.") == ["action.started", "action.unknown"]


def test_an_outcome_waits_for_an_audit_log_that_works(proposal, approver, target, workers):
    sign(approver, proposal)
    job = work.claim(Execution, proposal.execution.pk)
    with audit_refusing("action."), pytest.raises(IntegrityError):
        execution.give_up(job)
    assert (now(proposal).status, target.status) == ("approved", "restarting")
    lapse_leases()
    assert now(proposal).status == "failed"


def test_an_unknown_outcome_blocks_the_service_until_settled(
    entry_point, unknown, engineer, approver, target
):
    assert (unknown.status, target.restarts) == ("unknown", 1)
    assert "It succeeded" in page_of(approver, unknown)
    with pytest.raises(Conflict, match="must settle it first"):
        propose_restart(engineer)
    assert entry_point.settle(engineer, unknown, "succeeded").status == 403
    assert entry_point.settle(approver, unknown, "succeeded", rationale="...").status == 400
    assert entry_point.settle(approver, unknown, "succeeded").status == 200
    assert entry_point.settle(approver, unknown, "failed").status == 409
    assert (now(unknown).status, target.restarts) == ("succeeded", 1)
    assert propose_restart(engineer).status == "pending"


def test_a_report_after_being_given_up_is_only_recorded(proposal, approver, workers, monkeypatch):
    sign(approver, proposal)
    real = service_actions.execute
    monkeypatch.setattr(service_actions, "execute", lambda restart: (lapse_leases(), real(restart))[1])
    workers.drain()
    assert now(proposal).status == "unknown"
    assert factories.events("action.")[-2:] == ["action.unknown", "action.reported_late"]
    assert "Reported late:" in page_of(approver, proposal)


def test_a_worker_that_was_given_up_does_not_begin(proposal, approver, target):
    sign(approver, proposal)
    job = work.claim(Execution, proposal.execution.pk)
    lapse_leases()
    execution.perform(job)
    execution.give_up(job)
    assert (target.restarts, factories.events("action.")) == (0, ["action.failed"])


@pytest.mark.parametrize("change", ["recovered", "edited", "late"])
def test_all_is_checked_again_just_before_running(proposal, approver, target, workers, clock, change):
    sign(approver, proposal)
    if change == "recovered":
        target.healthy.touch()
    elif change == "edited":
        reconfigure(target.service, restart={"command": ["touch", str(target.healthy)]})
    else:
        clock.advance(3600)
    workers.drain()
    assert (now(proposal).status, target.restarts) == ("stale", 0)
    assert target.healthy.exists() == (change == "recovered")


def test_an_unsigned_proposal_cannot_be_started_directly(proposal):
    with pytest.raises(Forbidden, match="with its signatures"):
        execution.start(proposal, actor="ada")
    assert (now(proposal).status, Execution.objects.count()) == ("pending", 0)


def test_a_removed_action_that_was_signed_does_not_run(proposal, approver, target, workers, remove):
    sign(approver, proposal)
    remove(operations.registry, "restart_service")
    workers.drain()
    assert (now(proposal).status, target.restarts) == ("stale", 0)
