"""Runs each step of a signed proposal, in order, and at most once."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from approvals import blockers, history, operations, rules, transitions
from approvals.effects import schedule
from approvals.models import EXECUTOR, Execution, Proposal, Status, Step
from approvals.operations.base import Json, LocalOperation, OutsideOperation, Result
from audit.recording import SCHEDULER, audited
from core import metrics, outages
from core.errors import Forbidden
from core.jobs import heartbeats, work
from core.text import storable
from incidents.changes.actions import record_run
from masking import mask_secrets

# A signature given at night must not run when someone revives the worker in the morning.
LATE_START = timedelta(minutes=10)
LOCAL_LIMIT_S = 60
MAX_ATTEMPTS = 3  # to begin a plan's step


def start(proposal: Proposal, *, actor: str, **decision: Any) -> None:
    """In the transaction of the last signature: makes a local change, or commits the intent of an outside one."""
    if proposal.status != Status.PENDING or not rules.tally(proposal).is_authorised:
        raise Forbidden("unsigned", "Only a pending proposal with its signatures can start.")
    operation, step = operations.named(proposal.action), proposal.steps[0]
    before = _state(step)
    metrics.APPROVAL_SECONDS.observe(
        proposal.action, seconds=(timezone.now() - proposal.created_at).total_seconds()
    )
    proposal.status = Status.APPROVED
    proposal.save(update_fields=["status"])
    if isinstance(operation, LocalOperation):
        history.note("proposal.approved", proposal, actor=actor, **decision)
        summary = operation.apply(step)
        states = _states(step, before) | {"executed_by": heartbeats.process_name()}
        transitions.end(proposal, Status.SUCCEEDED, summary, actor=EXECUTOR, **states)
    else:
        schedule.on_signing(proposal)
        _queue(step)
        history.note("proposal.approved", proposal, actor=actor, **_states(step, before), **decision)


def _queue(step: Step) -> None:
    operation, before = _outside(step), _state(step)
    if operation:
        operation.begin(step)
    about = {"step": step.number, "action": step.action, "service": step.service, "before": before}
    limit_s = operation.time_limit(step) if operation else LOCAL_LIMIT_S
    work.enqueue(Execution(proposal=step.proposal, limit_s=limit_s, carried=_carried(step), **about))


def _carried(first: Step) -> Json:
    """Every later step was checked just before the last one began, so what has changed since is put down to it."""
    found = {}
    for step in first.proposal.steps[first.number - 1 :] if first.number > 1 else []:
        if (operation := operations.registry.get(step.action)) and operation.movable:
            now = operation.facts(step)
            found[str(step.number)] = {name: now[name] for name in operation.movable if name in now}
    return found


def _load(execution: Execution) -> Step:
    return Proposal.objects.select_related("service").get(pk=execution.proposal_id).steps[execution.step - 1]


def _outside(step: Step) -> OutsideOperation | None:
    operation = operations.registry.get(step.action)
    return operation if isinstance(operation, OutsideOperation) else None


def _state(step: Step) -> Json:
    return operations.named(step.action).state(step) if step.action in operations.registry else {}


def _states(step: Step, before: Json) -> Json:
    """For an audit entry, once the operation has put the target's state right. A plan has no one target."""
    return {} if step.proposal.is_plan else {"before": before, "after": _state(step)}


def _end(execution: Execution, step: Step, status: Status, outcome: str, *, actor: str, **data: Any) -> None:
    states = _states(step, execution.before)
    transitions.end(
        step.proposal, status, outcome, actor=actor, executed_by=execution.worker, **states, **data
    )
    schedule.on_ending(step.proposal)


def _close(execution: Execution) -> Step:
    """Marks it done, so that a worker that has claimed it no longer holds it."""
    Execution.objects.filter(pk=execution.pk).update(state=Execution.State.DONE, ended_at=timezone.now())
    return _load(execution)


def _unrun(step: Step, first: int) -> str:
    """Says that the steps from `first` on will not run."""
    last = len(step.proposal.steps)
    if first == 1:
        return "Nothing was run."
    if first > last:
        return ""
    return f"Step {last} is skipped." if first == last else f"Steps {first} to {last} are skipped."


def _cancel(execution: Execution, status: Status, why: str, *, actor: str, seen: Json | None = None) -> None:
    """Ends an execution that has not begun. A plan that is left half done has failed."""
    step = _close(execution)
    if operation := _outside(step):
        operation.cancel(step, execution.before | (seen or {}))
    status = status if step.number == 1 else Status.FAILED
    _end(execution, step, status, f"{why} {_unrun(step, step.number)}", actor=actor)


def _frozen(proposal: Proposal) -> str:
    freeze = blockers.freeze_on(proposal)
    return f"{freeze}, by {freeze.set_by}." if freeze else ""


def _is_late(execution: Execution) -> bool:
    return execution.due_at + LATE_START <= timezone.now()


def _objections(execution: Execution, step: Step, seen: Json | None = None) -> list[str]:
    """Why a signed step must not begin after all."""
    if frozen := _frozen(step.proposal):
        return [f"It was stopped before it began. {frozen}" if step.number == 1 else frozen]
    if _is_late(execution):
        return ["No worker started it in time."]
    if not rules.tally(step.proposal).is_authorised:
        return ["Its signatures are no longer enough: a signer's rights or the service's rules changed."]
    return transitions.staleness(step.proposal, seen, execution)


def cancel_unstartable(actor: str = SCHEDULER) -> None:
    """Ends what is signed and could no longer begin, without waiting for a worker to find that out."""
    unfinished = Execution.objects.filter(state__in=[Execution.State.QUEUED, Execution.State.RUNNING])
    if unfinished.exists():
        with audited():
            for execution in unfinished:
                step = _load(execution)
                if not execution.status:
                    if objections := _objections(execution, step):
                        _cancel(execution, Status.STALE, " ".join(objections), actor=actor)
                elif step.number < len(step.proposal.steps) and (frozen := _frozen(step.proposal)):
                    stop(step.proposal, frozen, actor=actor)


def stop(proposal: Proposal, why: str, *, actor: str) -> None:
    """Inside `audited()`. No further step of a signed plan begins."""
    if proposal.stopped:
        return
    proposal.stopped = why
    proposal.save(update_fields=["stopped"])
    history.note("proposal.stopped", proposal, actor=actor, why=why)
    if not (execution := proposal.execution).status:
        _cancel(execution, Status.WITHDRAWN, why, actor=actor)


def perform(execution: Execution) -> None:
    step = _load(execution)
    operation = _outside(step)
    seen = operation.preflight(step) if operation else {}
    with audited():
        if not work.held(execution).exists():
            return
        step = _load(execution)
        if objections := _objections(execution, step, seen):
            _cancel(execution, Status.STALE, " ".join(objections), actor=EXECUTOR, seen=seen)
            return
        proposal = step.proposal
        proposal.status = Status.RUNNING
        proposal.save(update_fields=["status"])
        work.held(execution).update(status=Status.RUNNING)
        begun: Json = {"executed_by": execution.worker, "how": step.how}
        begun |= {"step": step.number} if proposal.is_plan else {}
        history.note("action.started", proposal, actor=EXECUTOR, **begun)
        if isinstance(local := operations.named(step.action), LocalOperation):
            _conclude(execution, Result(Status.SUCCEEDED, local.apply(step)))
            return
    assert operation
    # The step holds the very configuration that was just checked, whatever is loaded from here on.
    result = operation.run(step)
    outages.wait_out(lambda: _conclude(execution, result))  # only this process knows the result


def _conclude(execution: Execution, result: Result) -> None:
    output = mask_secrets(storable(result.output))
    with audited():
        step = _load(execution)
        if work.finish(execution, ended_at=timezone.now()):
            if operation := _outside(step):
                operation.finish(step, result)
            _after_step(execution, step, result, output, actor=EXECUTOR)
        else:  # It was already ended as `unknown`. That stands, but whoever settles it needs this report.
            proposal = step.proposal
            proposal.output = mask_secrets(f"Reported late: {storable(result.summary)}\n{output}").strip()
            proposal.save(update_fields=["output"])
            Execution.objects.filter(pk=execution.pk).update(output=proposal.output)
            report = {"executed_by": execution.worker, "outcome": result.summary, "output": output}
            history.note("action.reported_late", proposal, actor=EXECUTOR, **report)


def _after_step(execution: Execution, step: Step, result: Result, output: str, *, actor: str) -> None:
    """Stores how a step ended. In the same transaction, queues the next step or ends the proposal."""
    proposal, outcome = step.proposal, mask_secrets(storable(result.summary))
    ended = {"status": result.status, "outcome": outcome, "output": output}
    Execution.objects.filter(pk=execution.pk).update(acted=result.acted, **ended)
    if result.acted and result.status != Status.UNKNOWN:
        _record_change(execution, step)
    proposal.output = output
    if proposal.is_plan:
        told = {"step": step.number, "ended": ended, "executed_by": execution.worker}
        history.note("action.step_ended", proposal, actor=actor, **told)
    if result.status == Status.SUCCEEDED and step.number < len(proposal.steps) and not proposal.stopped:
        _queue(proposal.steps[step.number])
    else:
        _end(execution, step, *_ending(step, result.status, outcome), actor=actor, output=output)


def _ending(step: Step, status: Status, outcome: str) -> tuple[Status, str]:
    """The proposal's status and outcome, when this is the last step to run."""
    proposal, count = step.proposal, len(step.proposal.steps)
    if not proposal.is_plan:
        return status, outcome
    if status == Status.SUCCEEDED and step.number == count:
        return status, f"Every step ran. Step {count}: {outcome}"
    said = [proposal.stopped, f"Step {step.number} of {count}: {outcome}", _unrun(step, step.number + 1)]
    return Status.FAILED if status == Status.SUCCEEDED else status, " ".join(filter(None, said))


def _record_change(execution: Execution, step: Step) -> None:
    operation, proposal = operations.registry.get(step.action), step.proposal
    if operation and operation.changes_services:
        details = {"summary": f"Proposal #{proposal.pk}", "author": str(proposal.requested_by)}
        for service in operation.services(step):
            time = execution.started_at or execution.due_at
            record_run(service, proposal.pk, time, **details | operation.change(step))


def settle(proposal: Proposal, status: Status, said: str) -> tuple[Status, str]:
    """Inside `audited()`. Stores what became of the unknown step. Returns the proposal's status and outcome."""
    execution = proposal.execution
    step = proposal.steps[execution.step - 1]
    Execution.objects.filter(pk=execution.pk).update(status=status, outcome=said)
    if status == Status.SUCCEEDED:
        _record_change(execution, step)
    return _ending(step, status, said)


def give_up(execution: Execution) -> None:
    """The worker is gone. A step that has begun may have run, so it must never run again."""
    with audited():
        if not (held := work.held(execution).first()):
            return
        if held.status:
            why = "The worker stopped before it reported, so this may or may not have run."
            abandon(execution, why, actor=EXECUTOR)
        elif held.proposal.is_plan and held.attempts < MAX_ATTEMPTS and not _is_late(held):
            work.requeue(execution)
        else:
            _cancel(execution, Status.FAILED, "The worker stopped before it began.", actor=EXECUTOR)


def abandon(execution: Execution, why: str, *, actor: str) -> None:
    """Inside `audited()`. Ends an execution that will never report, as `unknown`, for a person to settle."""
    step = _close(execution)
    if operation := _outside(step):
        operation.finish(step, None)
    _after_step(execution, step, Result(Status.UNKNOWN, f"{why} It is not retried."), "", actor=actor)
