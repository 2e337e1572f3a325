"""The governor: one sequence for every caller."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from agent.governor import admission, approval, breaker, calls, judge, limits, policy, sources
from agent.governor.request import Blocked, Caller, step
from agent.models import ToolCall
from agent.tools.tool import Tool
from audit.recording import audited
from core.errors import Refusal
from core.jobs import work

INNER_WAIT_S = 2
INNER_RETRY_S = 0.05


def submit(caller: Caller, name: str, arguments: Any) -> ToolCall:
    """Checks a call, then starts it or proposes it. A refusal is a call too, with its code."""
    call = calls.draft(caller, name, arguments)
    if earlier := calls.earlier_annotation(call):
        return earlier
    try:
        with _step(call, "registry"):
            tool = admission.offered_tool(name, caller.entry_point)
        with _step(call, "schema"):
            admission.check_arguments(caller, tool, call.arguments)
        with _step(call, "policy"):
            needs_signature = policy.decide(caller.user, caller.viewer, tool, call.arguments)
        with _step(call, "trifecta"):
            policy.check_trifecta(caller, tool, signed=needs_signature)
        with _step(call, "limits"):
            limits.check_budget(caller)
            limits.admit(call, tool)
        with _step(call, "judge"):
            judge.consult(caller, tool, call.arguments)
        if needs_signature:
            with _step(call, "approval", passes=False):
                approval.propose(caller, tool, call)
        else:
            call.trace.append(step("approval", reason="Not needed."))
            with _step(call, "execution", passes=False):
                call.source = sources.source_of(tool, call.arguments, caller.viewer)
                _start(call, tool)  # its worker adds the last two steps: execution and output
    except Refusal as refusal:
        calls.refuse(call, refusal)
    return call


def run(caller: Caller, name: str, arguments: Any) -> ToolCall:
    """`submit`, then waits for the result."""
    call = submit(caller, name, arguments)
    if caller.parent:
        _perform_inside(call)
    return calls.wait(call)


def _perform_inside(call: ToolCall) -> None:
    """Its parent keeps a process busy meanwhile, so it waits only briefly for a place at its source."""
    give_up_at = time.monotonic() + INNER_WAIT_S
    while call.state == ToolCall.State.QUEUED:
        if time.monotonic() > give_up_at:
            calls.fail_as_busy(call)
            return
        perform_here(call)
        call.refresh_from_db()
        if call.state == ToolCall.State.QUEUED:
            time.sleep(INNER_RETRY_S)


def _start(call: ToolCall, tool: Tool) -> None:
    call.timeout_s, call.side_effect = tool.deadline_s, tool.manifest.side_effect
    guarded = settings.AGENT_CIRCUIT_BREAKER_ENABLED and tool.manifest.side_effect == "read"
    if guarded:
        call.save()  # the breaker identifies its trial call by id
    with audited() if guarded else transaction.atomic():
        if guarded:
            breaker.admit(call)
        if call.parent:  # its parent's worker runs it: waiting for another could deadlock a full pool
            call.state, call.due_at = ToolCall.State.QUEUED, timezone.now()
            call.save()
        else:
            work.enqueue(call)
        calls.announce(call)


def perform_here(call: ToolCall) -> None:
    work.perform(call._meta.label, call.pk)


@contextmanager
def _step(call: ToolCall, name: str, *, passes: bool = True) -> Iterator[None]:
    """Adds the step to the call's trace. A step that a worker finishes adds its own success."""
    try:
        yield
    except Refusal as refusal:
        call.trace.append(step(name, refusal.code, refusal.reason if isinstance(refusal, Blocked) else ""))
        raise
    if passes:
        call.trace.append(step(name))
