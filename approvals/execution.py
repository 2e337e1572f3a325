"""Runs a signed proposal, at most once."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from approvals import endings, history, operations
from approvals.models import Execution, Proposal, Status
from approvals.operations.base import LocalOperation, OutsideOperation, Result
from audit.masking import mask_secrets
from audit.recording import audited
from core import presence, work
from core.text import storable

EXECUTOR = "system:executor"
# A signature given at night must not run when someone revives the worker in the morning.
LATE_START = timedelta(minutes=10)


def start(proposal: Proposal, *, actor: str, **decision: Any) -> None:
    """In the transaction of the last signature: makes a local change, or commits the intent of an outside one."""
    operation = operations.named(proposal.action)
    before = operation.state(proposal)
    proposal.status = Status.APPROVED
    proposal.save(update_fields=["status"])
    if isinstance(operation, LocalOperation):
        history.note("proposal.approved", proposal, actor=actor, **decision)
        summary = operation.apply(proposal)
        change: dict[str, Any] = {"before": before, "after": operation.state(proposal)}
        endings.end(
            proposal, Status.SUCCEEDED, summary, actor=EXECUTOR, executed_by=presence.process_name(), **change
        )
    else:
        assert isinstance(operation, OutsideOperation)
        operation.begin(proposal)
        work.enqueue(Execution(proposal=proposal, before=before, limit_s=operation.time_limit(proposal)))
        after = operation.state(proposal)
        history.note("proposal.approved", proposal, actor=actor, before=before, after=after, **decision)


def _load(execution: Execution) -> tuple[Proposal, OutsideOperation | None]:
    proposal = Proposal.objects.select_related("service").get(pk=execution.proposal_id)
    operation = operations.registry.get(proposal.action)
    return proposal, operation if isinstance(operation, OutsideOperation) else None


def _change(execution: Execution, proposal: Proposal, result: Result | None) -> dict[str, Any]:
    """Lets the operation put the target's state right, and describes that for the audit entry."""
    _, operation = _load(execution)
    if operation:
        operation.finish(proposal, result)
    after = operation.state(proposal) if operation else {}
    return {"executed_by": execution.worker, "before": execution.before, "after": after}


def perform(execution: Execution) -> None:
    proposal, operation = _load(execution)
    seen = operation.look(proposal) if operation else {}
    with audited():
        if not work.held(execution).exists():
            return
        proposal, _ = _load(execution)
        late = proposal.expires_at + LATE_START <= timezone.now()
        differences = ["No worker started it in time."] if late else endings.staleness(proposal, seen)
        if differences:
            work.finish(execution)
            endings.go_stale(proposal, differences, actor=EXECUTOR, **_change(execution, proposal, None))
            return
        proposal.status = Status.RUNNING
        proposal.save(update_fields=["status"])
        history.note(
            "action.started", proposal, actor=EXECUTOR, executed_by=execution.worker, how=proposal.how
        )
    assert operation
    # The proposal holds the very configuration that was just checked, whatever is loaded from here on.
    _conclude(execution, operation.run(proposal))


def _conclude(execution: Execution, result: Result) -> None:
    output = mask_secrets(storable(result.output))
    with audited():
        proposal, _ = _load(execution)
        if work.finish(execution):
            proposal.output = output
            change = _change(execution, proposal, result)
            endings.end(proposal, result.status, result.summary, actor=EXECUTOR, output=output, **change)
        else:  # It was given up for lost. That stands, but whoever settles it should hear this.
            report = {"executed_by": execution.worker, "outcome": result.summary, "output": output}
            history.note("action.reported_late", proposal, actor=EXECUTOR, **report)


def give_up(execution: Execution) -> None:
    """The worker is gone. The operation may have run, so it must never run again."""
    with audited():
        if not work.finish(execution):
            return
        proposal, _ = _load(execution)
        status, outcome = Status.FAILED, "The worker stopped before it began. Nothing was run."
        if proposal.status == Status.RUNNING:
            status = Status.UNKNOWN
            outcome = (
                "The worker stopped before it reported, so this may or may not have run. It is not retried."
            )
        endings.end(proposal, status, outcome, actor=EXECUTOR, **_change(execution, proposal, None))
