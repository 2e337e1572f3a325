"""Step 8: a call runs on a tools worker, under a deadline at which the worker's process is killed."""

import logging
import re
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db import transaction

from agent.governor import admission, calls, output, sequence
from agent.governor.request import Blocked, Caller, step
from agent.models import ToolCall
from agent.tools.tool import BUILT_IN, Context, Tool, ToolError
from approvals.operations.tool import concerned
from audit.rationales import for_the_record
from audit.recording import audited, record
from core import tracing
from core.errors import Refusal
from core.jobs import work
from integrations.errors import IntegrationError
from integrations.executors.tool_calls import OutOfTime
from integrations.http import NoAnswer
from masking import map_text

logger = logging.getLogger(__name__)

CODE = re.compile(r"[a-z_]{1,40}")
# A retry cannot help with these. Any other exception is retried, since a read is safe to repeat.
PERMANENT_ERRORS = (
    *(TypeError, ValueError, LookupError, AttributeError, NameError, ArithmeticError, AssertionError),
    *(ImportError, NotImplementedError, RecursionError, MemoryError, FileNotFoundError, PermissionError),
    SystemExit,
)


@dataclass(frozen=True)
class Failure:
    code: str
    detail: str
    retryable: bool = False
    uncertain: bool = False  # the tool did not itself say that it failed, so it may have had its effect


def _context(caller: Caller) -> Context:
    """For a tool that is about to run. The reads that it makes are made as `caller`."""

    def read(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        inner = sequence.run(caller, name, arguments)
        if inner.code:
            raise ToolError(
                inner.error, code=inner.code, passing=inner.code in ("source_failed", "source_busy")
            )
        return dict(inner.result)

    return Context(user=caller.user, viewer=caller.viewer, read=read)


def _describe(error: BaseException, tool: Tool) -> Failure:
    """Seconder's own errors keep their message. Any other may hold a secret, so it goes only to the log."""
    if isinstance(error, ToolError):
        code = (
            "source_failed" if error.passing else error.code if CODE.fullmatch(error.code) else "tool_error"
        )
        return Failure(code, error.detail, error.passing)
    if isinstance(error, Refusal):
        return Failure(error.code, error.detail)
    if isinstance(error, OutOfTime):
        return Failure("timeout", f"{error} ({calls.TIMEOUT_SETTING})", uncertain=True)
    if isinstance(error, IntegrationError):
        code = "source_failed" if error.retryable else "tool_error"
        return Failure(code, str(error), error.retryable, uncertain=isinstance(error, NoAnswer))
    logger.error("The tool %s failed", tool.name, exc_info=error)
    detail = f"{tool.name} failed unexpectedly. The worker's log has the details."
    return Failure("tool_failed", detail, retryable=not isinstance(error, PERMANENT_ERRORS), uncertain=True)


def attempt(tool: Tool, arguments: dict[str, Any], caller: Caller) -> dict[str, Any] | Failure:
    """Runs the tool's own code, once."""
    try:
        result = output.as_json(tool.run(admission.parse(tool, arguments), _context(caller)))
    except (Exception, SystemExit) as error:
        return _describe(error, tool)
    return Failure("tool_error", output.text_of(result["error"])) if result.get("error") else result


def perform(call: ToolCall) -> None:
    try:
        # Again, because this worker's files may differ from its caller's, and time has passed.
        tool = admission.offered_tool(call.tool, call.entry_point)
        admission.check_unchanged(tool, call.side_effect)
    except Blocked as blocked:
        tracing.fail()
        calls.fail(call, blocked.code, blocked.reason)
        return
    caller = Caller(user=call.user, entry_point="tool", turn=call.turn, parent=call, within=call.within)
    if call.side_effect == "annotate":
        (_annotate_built_in if tool.source == BUILT_IN else _annotate_with_team_tool)(call, tool, caller)
        return
    outcome = attempt(tool, call.arguments, caller)
    repeatable = isinstance(outcome, Failure) and outcome.retryable and not call.parent
    if repeatable and call.attempts <= settings.AGENT_MAX_RETRIES:
        tracing.fail()
        work.requeue(call, delay_s=settings.AGENT_RETRY_BACKOFF_S * 2 ** (call.attempts - 1))
    else:
        _conclude(call, tool, outcome)


def _annotate_built_in(call: ToolCall, tool: Tool, caller: Caller) -> None:
    """A built-in annotation changes only our database, so its effect, its result and its record commit together."""
    with audited():
        if not work.held(call).exists():
            return
        with transaction.atomic():
            outcome = attempt(tool, call.arguments, caller)
            transaction.set_rollback(isinstance(outcome, Failure))
        if not isinstance(outcome, Failure):
            _record("tool.annotated", call)
        _conclude(call, tool, outcome)


def _annotate_with_team_tool(call: ToolCall, tool: Tool, caller: Caller) -> None:
    """A team's tool may be slow and cannot be undone, so the audit entry comes first."""
    with audited():
        if not work.held(call).exists():
            return
        _record("tool.annotating", call)
    outcome = attempt(tool, call.arguments, caller)
    with audited():
        if isinstance(outcome, Failure):
            _record("tool.annotation_failed", call, code=outcome.code)
        else:
            _record("tool.annotated", call)
        _conclude(call, tool, outcome)


def _record(event: str, call: ToolCall, **data: Any) -> None:
    about = concerned(call.user, call.arguments)
    record(
        event,
        actor=call.user.username,
        target=call.tool,
        service=about.service.name if about.service else "",
        incident=about.incidents[0].id if about.incidents else "",
        arguments=map_text(call.arguments, for_the_record),
        call=call.pk,
        conversation=str(call.turn.conversation_id) if call.turn else "",
        **data,
    )


def _conclude(call: ToolCall, tool: Tool, outcome: dict[str, Any] | Failure) -> None:
    code, remark = "", f"Tried {call.attempts} times (AGENT_MAX_RETRIES)." if call.attempts > 1 else ""
    if isinstance(outcome, Failure):
        tracing.fail()
        if outcome.uncertain and call.side_effect == "annotate" and tool.source != BUILT_IN:
            remark = calls.MAY_HAVE_RUN
        code, outcome = outcome.code, calls.failure(outcome.code, f"{outcome.detail} {remark}".strip())
    shown = output.prepare(outcome, tool.manifest.max_result_bytes)
    calls.end(
        call,
        shown.result,
        step("execution", code or "ok", remark),
        step("output", reason=shown.remarks),
        code=code,
        warnings=shown.warnings,
        untrusted=tool.manifest.untrusted,
        private=tool.manifest.data_access == "private",
    )
