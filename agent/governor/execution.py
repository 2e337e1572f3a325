"""Step 8: a call runs on a tools worker, under a deadline at which the worker's process is killed."""

import logging
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.utils import timezone
from django.utils.module_loading import import_string

from agent.governor import admission, breaker, calls, output
from agent.governor.request import Blocked, Caller, step
from agent.models import ToolCall
from agent.tools.tool import Context, Tool, ToolError
from audit.recording import audited
from core import work
from core.errors import Refusal
from integrations.errors import IntegrationError

logger = logging.getLogger(__name__)

# Trying again cannot mend these. Of any other exception we can't tell, and a read is safe to repeat.
MISTAKES = (
    *(TypeError, ValueError, LookupError, AttributeError, NameError, ArithmeticError, AssertionError),
    *(ImportError, NotImplementedError, RecursionError, MemoryError, FileNotFoundError, PermissionError),
    SystemExit,
)


@dataclass(frozen=True)
class Failure:
    code: str
    detail: str
    passing: bool = False


def start(call: ToolCall, tool: Tool) -> None:
    call.timeout_s = tool.timeout_s
    guarded = settings.AGENT_CIRCUIT_BREAKER_ENABLED and tool.manifest.side_effect == "read"
    if guarded:
        call.save()  # a trial is known by its id
    with audited() if guarded else nullcontext():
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


def context(caller: Caller) -> Context:
    """For a tool that is about to run. `caller` is who the reads that it makes will be made by."""

    def read(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        # The governor runs tools, and tools call the governor: the one loop in it.
        inner: ToolCall = import_string("agent.governor.sequence.run")(caller, name, arguments)
        if inner.code:
            raise ToolError(inner.error, code=inner.code, passing=inner.code == "source_failed")
        return dict(inner.result)

    return Context(user=caller.user, viewer=caller.viewer, read=read)


def describe(error: BaseException, tool: Tool) -> Failure:
    """Our own errors keep their words. Anything else may hold anything, so it is logged and stays opaque."""
    if isinstance(error, ToolError):
        code = "source_failed" if error.passing else error.code
        return Failure(code, error.detail, error.passing)
    if isinstance(error, Refusal):
        return Failure(error.code, error.detail)
    if isinstance(error, IntegrationError):
        return Failure("source_failed" if error.passing else "tool_error", str(error), error.passing)
    logger.error("The tool %s failed", tool.name, exc_info=error)
    detail = f"{tool.name} failed unexpectedly. The worker's log has the details."
    return Failure("tool_failed", detail, passing=not isinstance(error, MISTAKES))


def _run(call: ToolCall, tool: Tool) -> dict[str, Any] | Failure:
    ctx = context(Caller(user=call.user, door="tool", turn=call.turn, parent=call))
    try:
        result = output.as_json(tool.run(admission.parse(tool, call.arguments), ctx))
    except (Exception, SystemExit) as error:
        return describe(error, tool)
    return Failure("tool_error", output.text_of(result["error"])) if result.get("error") else result


def perform(call: ToolCall) -> None:
    try:
        # Again, because this worker's files may differ from its caller's, and time has passed.
        tool = admission.offered_tool(
            Caller(call.user, "api" if call.door == "agent" else call.door), call.tool
        )
    except Blocked as blocked:
        calls.fail(call, blocked.code, blocked.reason)
        return
    outcome = _run(call, tool)
    code, tries = "", f"Tried {call.attempts} times (AGENT_MAX_RETRIES)." if call.attempts > 1 else ""
    if isinstance(outcome, Failure):
        repeatable = outcome.passing and tool.manifest.side_effect == "read" and not call.parent
        if repeatable and call.attempts <= settings.AGENT_MAX_RETRIES:
            work.requeue(call, delay_s=settings.AGENT_RETRY_BACKOFF_S * 2 ** (call.attempts - 1))
            return
        code, outcome = outcome.code, calls.failure(outcome.code, f"{outcome.detail} {tries}".strip())
    shown = output.prepare(outcome, tool.manifest.max_result_bytes)
    calls.end(
        call,
        shown.result,
        step("execution", code or "ok", tries),
        step("output", reason=shown.remarks),
        code=code,
        warnings=shown.warnings,
        untrusted=tool.manifest.untrusted,
        private=tool.manifest.data_access == "private",
    )
