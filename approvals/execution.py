"""Runs a signed proposal, at most once."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from approvals import blockers, history, operations, rules, transitions
from approvals.models import Effect, Execution, Proposal, Status
from approvals.operations.base import Json, LocalOperation, OutsideOperation, Result
from audit.recording import SCHEDULER, audited
from core import metrics, outages
from core.errors import Forbidden
from core.jobs import heartbeats, work
from core.text import storable
from masking import mask_secrets

EXECUTOR = "system:executor"
# A signature given at night must not run when someone revives the worker in the morning.
LATE_START = timedelta(minutes=10)


def start(proposal: Proposal, *, actor: str, **decision: Any) -> None:
    """In the transaction of the last signature: makes a local change, or commits the intent of an outside one."""
    if proposal.status != Status.PENDING or not rules.tally(proposal).is_authorised:
        raise Forbidden("unsigned", "Only a pending proposal with its signatures can start.")
    operation = operations.named(proposal.action)
    before = operation.state(proposal)
    metrics.APPROVAL_SECONDS.observe(
        proposal.action, seconds=(timezone.now() - proposal.created_at).total_seconds()
    )
    proposal.status = Status.APPROVED
    proposal.save(update_fields=["status"])
    if isinstance(operation, LocalOperation):
        history.note("proposal.approved", proposal, actor=actor, **decision)
        summary = operation.apply(proposal)
        change = _change(proposal, heartbeats.process_name(), before)
        transitions.end(proposal, Status.SUCCEEDED, summary, actor=EXECUTOR, **change)
    else:
        assert isinstance(operation, OutsideOperation)
        operation.begin(proposal)
        work.enqueue(Execution(proposal=proposal, before=before, limit_s=operation.time_limit(proposal)))
        after = operation.state(proposal)
        history.note("proposal.approved", proposal, actor=actor, before=before, after=after, **decision)


def _load(execution: Execution) -> Proposal:
    return Proposal.objects.select_related("service", "execution").get(pk=execution.proposal_id)


def _operation(proposal: Proposal) -> OutsideOperation | None:
    operation = operations.registry.get(proposal.action)
    return operation if isinstance(operation, OutsideOperation) else None


def _change(proposal: Proposal, worker: str, before: Json) -> Json:
    """For the audit entry, once the operation has put the target's state right."""
    operation = operations.registry.get(proposal.action)
    return {"executed_by": worker, "before": before, "after": operation.state(proposal) if operation else {}}


def _end(
    execution: Execution, proposal: Proposal, status: Status, outcome: str, *, actor: str, **data: Any
) -> None:
    change = _change(proposal, execution.worker, execution.before)
    transitions.end(proposal, status, outcome, actor=actor, **change, **data)


def _close(execution: Execution, effect: str = "") -> Proposal:
    """Marks it done, so that a worker that has claimed it no longer holds it. Returns its proposal."""
    row = Execution.objects.filter(pk=execution.pk)
    row.update(state=Execution.State.DONE, effect=effect, ended_at=timezone.now())
    return _load(execution)


def _cancel(execution: Execution, status: Status, why: str, *, actor: str, seen: Json | None = None) -> None:
    """Ends an execution that has not begun."""
    proposal = _close(execution)
    if operation := _operation(proposal):
        operation.cancel(proposal, execution.before | (seen or {}))
    _end(execution, proposal, status, f"{why} Nothing was run.", actor=actor)


def _objections(execution: Execution, proposal: Proposal, seen: Json | None = None) -> list[str]:
    """Why a signed proposal must not begin after all."""
    if freeze := blockers.freeze_on(proposal):
        return [f"It was stopped before it began. {freeze}, by {freeze.set_by}."]
    if execution.due_at + LATE_START <= timezone.now():
        return ["No worker started it in time."]
    if not rules.tally(proposal).is_authorised:
        return ["Its signatures are no longer enough: a signer's rights or the service's rules changed."]
    return transitions.staleness(proposal, seen)


def cancel_unstartable(actor: str = SCHEDULER) -> None:
    """Ends what is signed and could no longer begin, without waiting for a worker to find that out."""
    unstarted = Execution.objects.filter(proposal__status=Status.APPROVED)
    if unstarted.exists():
        with audited():
            for execution in unstarted:
                if objections := _objections(execution, _load(execution)):
                    _cancel(execution, Status.STALE, " ".join(objections), actor=actor)


def perform(execution: Execution) -> None:
    proposal = _load(execution)
    operation = _operation(proposal)
    seen = operation.preflight(proposal) if operation else {}
    with audited():
        if not work.held(execution).exists():
            return
        proposal = _load(execution)
        if objections := _objections(execution, proposal, seen):
            _cancel(execution, Status.STALE, " ".join(objections), actor=EXECUTOR, seen=seen)
            return
        proposal.status = Status.RUNNING
        proposal.save(update_fields=["status"])
        history.note(
            "action.started", proposal, actor=EXECUTOR, executed_by=execution.worker, how=proposal.how
        )
    assert operation
    # The proposal holds the very configuration that was just checked, whatever is loaded from here on.
    result = operation.run(proposal)
    outages.wait_out(lambda: _conclude(execution, operation, result))  # only this process knows the result


def _conclude(execution: Execution, operation: OutsideOperation, result: Result) -> None:
    output = mask_secrets(storable(result.output))
    with audited():
        proposal = _load(execution)
        if work.finish(execution, effect=result.effect, ended_at=timezone.now()):
            proposal.output = output
            operation.finish(proposal, result)
            _end(execution, proposal, result.status, result.summary, actor=EXECUTOR, output=output)
        else:  # It was already ended as `unknown`. That stands, but whoever settles it needs this report.
            proposal.output = mask_secrets(f"Reported late: {storable(result.summary)}\n{output}").strip()
            proposal.save(update_fields=["output"])
            report = {"executed_by": execution.worker, "outcome": result.summary, "output": output}
            history.note("action.reported_late", proposal, actor=EXECUTOR, **report)


def give_up(execution: Execution) -> None:
    """The worker is gone. The operation may have run, so it must never run again."""
    with audited():
        if not work.held(execution).exists():
            return
        if _load(execution).status == Status.APPROVED:
            _cancel(execution, Status.FAILED, "The worker stopped before it began.", actor=EXECUTOR)
        else:
            why = "The worker stopped before it reported, so this may or may not have run."
            abandon(execution, why, actor=EXECUTOR)


def abandon(execution: Execution, why: str, *, actor: str) -> None:
    """Inside `audited()`. Ends an execution that will never report, as `unknown`, for a person to settle."""
    proposal = _close(execution, effect=Effect.RAN)
    if operation := _operation(proposal):
        operation.finish(proposal, None)
    _end(execution, proposal, Status.UNKNOWN, f"{why} It is not retried.", actor=actor)
