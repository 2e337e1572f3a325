"""A tool call's row: how it begins, how it ends, and waiting for that."""

from datetime import timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.utils import timezone

from agent.governor import breaker
from agent.governor.admission import UNREADABLE
from agent.governor.request import Caller, step
from agent.models import ToolCall
from agent.tools import registry
from approvals.operations.tool import MAX_ARGUMENT_BYTES
from audit import attempts
from audit.recording import audited
from core import metrics, pool, pubsub
from core.errors import Refusal
from core.jobs import heartbeats, leases
from core.text import canonical, shorten, storable
from core.web import live
from core.web.bodies import too_deep
from masking import mask_secrets

MAX_QUEUE_WAIT = timedelta(minutes=2)
WAIT_FOR_A_WORKER = timedelta(seconds=15)
ENDINGS = "calls"  # a pubsub channel, whose key is a call's `call_id`, or else its id
POLL_EVERY_S = 0.5
# These count towards the circuit breaker. Any other code, such as "not_found", is a valid answer.
BREAKER_FAILURES = ("timeout", "source_failed", "tool_failed", "worker_lost")
# These say nothing about the tool's health.
BREAKER_IGNORES = (
    "cancelled",
    "no_worker",
    "source_busy",
    "tool_unknown",
    "tool_disabled",
    "digest_mismatch",
)
TIMEOUT_SETTING = "AGENT_TOOL_TIMEOUT_S, or timeout_s in its manifest"
MAY_HAVE_RUN = "It may have had its effect, and is not tried again."

# Attempts at what is not allowed. A malformed call, or one too many, is a mistake and is not audited.
DENIALS = (
    "tool_disabled",
    "tool_not_offered",
    "digest_mismatch",
    "policy_denied",
    "trifecta",
    "judge_blocked",
)
HTTP_STATUS = {
    **dict.fromkeys(["schema_invalid", "invalid"], 400),
    **dict.fromkeys(["tool_disabled", "tool_not_offered", "digest_mismatch", "policy_denied"], 403),
    **dict.fromkeys(["trifecta", "judge_blocked", "approval_required", "forbidden"], 403),
    **dict.fromkeys(["tool_unknown", "not_found"], 404),
    **dict.fromkeys(["rate_limited", "budget_exceeded"], 429),
    **dict.fromkeys(["source_failed", "tool_failed", "worker_lost"], 502),
    **dict.fromkeys(["circuit_open", "no_worker", "source_busy"], 503),
    "timeout": 504,
}


def draft(caller: Caller, name: str, arguments: Any) -> ToolCall:
    """An unsaved call. Once saved, its caller holds its lease, so the scheduler ends it if the caller dies."""
    if not isinstance(arguments, dict) or too_deep(arguments):
        arguments = {UNREADABLE: "not a JSON object"}
    elif len(canonical(storable(arguments)).encode()) > MAX_ARGUMENT_BYTES:
        arguments = {UNREADABLE: "too large"}
    return ToolCall(
        user=caller.user,
        entry_point=caller.entry_point,
        turn=caller.turn,
        parent=caller.parent,
        within=caller.within,
        call_id=caller.call_id,
        tool=mask_secrets(shorten(storable(name), 100)),
        arguments=mask_secrets(storable(arguments)),
        state=ToolCall.State.RUNNING,
        check_at=timezone.now() + leases.LEASE,
    )


def earlier_annotation(call: ToolCall) -> ToolCall | None:
    """The same annotation, earlier in the turn: after a crash or a stop, the model is asked again, and repeats it."""
    tool = registry.tools.get(call.tool)
    if call.turn is None or call.parent or tool is None or tool.manifest.side_effect != "annotate":
        return None
    for earlier in call.turn.calls.filter(tool=call.tool, side_effect="annotate", user=call.user):
        if earlier.arguments == call.arguments and (not earlier.code or MAY_HAVE_RUN in earlier.error):
            return earlier
    return None


def announce(call: ToolCall) -> None:
    if call.turn and not call.parent_id:  # a page does not show the calls that tools make
        live.announce(call.turn.topic)


def failure(code: str, detail: str) -> dict[str, Any]:
    return {"error": shorten(mask_secrets(storable(detail)), 4000), "code": code}


def refuse(call: ToolCall, refusal: Refusal) -> None:
    call.status = ToolCall.Status.REFUSED
    call.state = ToolCall.State.DONE
    call.code = refusal.code
    call.result = failure(refusal.code, refusal.detail)
    call.ended_at = timezone.now()
    call.save()
    if refusal.code in DENIALS:
        attempts.note(
            "access.denied",
            actor=call.user.username,
            kind=refusal.code,
            target=call.tool,
            address=attempts.NO_ADDRESS,
            code=refusal.code,
            door=call.entry_point,
            conversation=str(call.turn.conversation_id) if call.turn else "",
        )
    metrics.REFUSALS.add(refusal.code)
    announce(call)


def end(
    call: ToolCall, result: dict[str, Any], *steps: dict[str, Any], code: str = "", **fields: Any
) -> bool:
    """Ends a running call. Its worker, its deadline and its caller may each try, and the first wins."""
    with audited() if call.breaker_round is not None else transaction.atomic():
        ended = ToolCall.objects.filter(pk=call.pk, status=ToolCall.Status.RUNNING).update(
            state=ToolCall.State.DONE,
            status=ToolCall.Status.FAILED if code else ToolCall.Status.SUCCEEDED,
            code=code,
            result=result,
            trace=[*call.trace, *steps],
            ended_at=timezone.now(),
            **fields,
        )
        if ended and call.breaker_round is not None:
            breaker.report(call, worked=None if code in BREAKER_IGNORES else code not in BREAKER_FAILURES)
        transaction.on_commit(partial(pubsub.publish, ENDINGS, call.call_id or call.pk))
        announce(call)
    if ended and call.side_effect:  # only a call that was allowed, so that the label is a known tool's name
        seconds = (timezone.now() - call.created_at).total_seconds()
        metrics.TOOL_SECONDS.observe(call.tool, "failed" if code else "succeeded", seconds=seconds)
    return bool(ended)


def fail(call: ToolCall, code: str, reason: str) -> None:
    if call.side_effect == "annotate" and call.started_at and code in ("timeout", "worker_lost", "cancelled"):
        reason += f" {MAY_HAVE_RUN}"
    end(call, failure(code, reason), step("execution", code, reason), code=code)


def cancel(call: ToolCall) -> None:
    fail(call, "cancelled", "The turn ended before this call did.")


def fail_as_busy(call: ToolCall) -> None:
    fail(call, "source_busy", f"{call.tool} did not run: earlier calls are still waiting for what it reads.")


def _end_if_overdue(call: ToolCall) -> bool:
    now = timezone.now()
    if call.state == ToolCall.State.RUNNING and call.started_at:
        if now >= call.started_at + timedelta(seconds=call.timeout_s):
            fail(
                call,
                "timeout",
                f"{call.tool} was stopped at its deadline of {call.timeout_s:g} s ({TIMEOUT_SETTING}).",
            )
            return True
    elif (waited := now - call.due_at) > WAIT_FOR_A_WORKER:
        has_worker = call.queue in heartbeats.live_roles()
        if has_worker and waited <= MAX_QUEUE_WAIT:
            return False
        if has_worker and call.source:
            fail_as_busy(call)
        else:
            fail(call, "no_worker", "No worker took this call. Start one with `seconder worker tools`.")
        return True
    return False


def recover(call: ToolCall) -> None:
    """Never retried: this call may be what hung or killed its worker."""
    if not (call.started_at and _end_if_overdue(call)):
        fail(call, "worker_lost", "The worker that ran this call stopped.")


def has_ended(call: ToolCall) -> bool:
    """Reads the call afresh, and ends it if it is overdue."""
    if call.status == ToolCall.Status.RUNNING:
        call.refresh_from_db()
    if call.status == ToolCall.Status.RUNNING and _end_if_overdue(call):
        call.refresh_from_db()
    return call.status != ToolCall.Status.RUNNING


def wait(call: ToolCall) -> ToolCall:
    with pubsub.subscribe(ENDINGS, call.call_id or call.pk) as wait_for_message:
        while not has_ended(call):
            pool.release()
            wait_for_message(POLL_EVERY_S)
    return call
