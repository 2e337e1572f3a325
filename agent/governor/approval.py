"""Step 7: a call that needs a signature becomes a proposal, and waits. Nothing here can sign or run it."""

from typing import Any

from accounts.models import Role, User
from agent import prompt
from agent.governor import admission, calls, policy, steering
from agent.governor.request import Blocked, Caller, step
from agent.model_choice import BUILT_IN
from agent.models import ToolCall, ToolState, Turn
from agent.tools import registry
from agent.tools.tool import Tool
from approvals import operations, proposing, rules
from approvals.models import Proposal
from approvals.operations.base import Plan
from approvals.review import evidence
from audit.recording import audited
from core.errors import Conflict
from core.jobs import work
from incidents import readers
from incidents.models import Service, incident_id, incident_number

EVIDENCE_READS = 10
NAMING_KEYS = ("name", "service", "incident_id")


def check_request(user: User, action: str, arguments: dict[str, Any]) -> None:
    """Holds a proposal from a form or the API to the off switch, the pin and the policy."""
    tool = registry.tools[action]
    try:
        admission.check_state(tool, ToolState.objects.filter(name=action).first())
        policy.decide(user, user, tool, arguments)
    except Blocked as blocked:
        blocked.status = calls.HTTP_STATUS[blocked.code]
        raise


def recheck(proposal: Proposal) -> str:
    """Why the operator no longer allows what was proposed, signed or not. Otherwise ""."""
    asked = [(one.action, one.arguments) for one in (proposal.steps if proposal.is_plan else [])]
    try:
        for action, arguments in [(proposal.action, proposal.arguments), *asked]:
            tool = registry.tools[action]
            admission.check_state(tool, ToolState.objects.filter(name=action).first())
            policy.check_rules(proposal.requested_by, tool, arguments)
    except Blocked as blocked:
        return blocked.reason
    return ""


def _reads(turn: Turn) -> list[ToolCall]:
    made = ToolCall.objects.filter(turn__conversation=turn.conversation_id, parent=None, proposal=None)
    return list(made.filter(status__in=[ToolCall.Status.SUCCEEDED, ToolCall.Status.FAILED]))


def _check_was_read(plan: Plan, reads: list[ToolCall]) -> None:
    named = set()
    for read in (read for read in reads if read.status == ToolCall.Status.SUCCEEDED):
        for key in (key for key in NAMING_KEYS if key in read.arguments):
            value = str(read.arguments[key])
            number = incident_number(value) if key == "incident_id" else None
            named.add(incident_id(number) if number else value.strip().lower())
    for subject, how in plan.reads.items():
        if subject not in named:
            detail = f"Call {how} first, and look at what it says."
            raise Blocked("not_read", "The target has not been read in this conversation.", detail)


def _is_restricted(read: ToolCall) -> bool:
    """Some engineers may not call its tool, or it is free PromQL, which may have read any service's series."""
    tool = registry.tools.get(read.tool)
    if tool and (tool.manifest.teams or Role.ENGINEER not in tool.manifest.roles):
        return True
    if read.tool != "query_metrics" or not read.arguments.get("query"):
        return False
    is_named = any(one["name"] for one in (read.result or {}).get("metrics", []))
    return not is_named and Service.objects.filter(restricted=True).exists()


def _item(read: ToolCall) -> evidence.Item:
    item = evidence.Item(
        tool=read.tool,
        arguments=read.arguments,
        result=None if read.code else read.result,
        error=read.error,
        warnings=read.warnings,
        time=read.ended_at or read.created_at,
    )
    why = "Left out: not every reader of this page may make this call."
    return evidence.left_out(item, why) if _is_restricted(read) else item


def _evidence(reads: list[ToolCall]) -> list[evidence.Item]:
    """The latest reads, and any earlier one that looked like an attempt to steer the model."""
    distinct = list({(read.tool, str(read.arguments), bool(read.warnings)): read for read in reads}.values())
    distinct.sort(key=lambda read: read.pk)
    flagged = [read for read in distinct[:-EVIDENCE_READS] if read.warnings][-EVIDENCE_READS:]
    return [_item(read) for read in [*flagged, *distinct[-EVIDENCE_READS:]]]


def propose(caller: Caller, tool: Tool, call: ToolCall) -> None:
    if caller.turn is None or caller.parent:
        raise Blocked(
            "approval_required", f"The operator's policy wants a signature for {tool.name}. Propose it."
        )
    arguments = dict(call.arguments)
    own_reason = "reason" in operations.named(tool.name).Args.model_fields
    reason = str(arguments.get("reason", "") if own_reason else arguments.pop("reason", ""))
    reads = _reads(caller.turn)
    prepared = proposing.prepare(caller.viewer, tool.name, arguments)
    plan = prepared.plan
    _check_was_read(plan, reads)
    if readers.given_away(caller.viewer, plan.service, list(plan.arguments.values())):
        raise Blocked(
            "policy_denied", "An argument speaks of a service that not every reader of the proposal may see."
        )
    origin = proposing.Origin(
        conversation=str(caller.turn.conversation_id),
        invocation=caller.invocation,
        author=caller.model,
        reads=_evidence(reads),
        incident=caller.turn.conversation.incident,
        steerers=[] if caller.model == BUILT_IN else steering.steerers(caller.turn),
        details={"model": caller.model, "prompt_version": prompt.VERSION, "tool_digest": tool.digest},
    )
    with audited():
        if not work.held(caller.turn).exists():
            raise Conflict("cancelled", "The turn was stopped.")
        proposal = proposing.submit(
            user=caller.user,
            action=tool.name,
            arguments=arguments,
            reason=reason,
            origin=origin,
            prepared=prepared,
        )
        tally = rules.tally(proposal)
        notices = [*evidence.cautions_in(proposal), *tally.held_back.values(), tally.shortage()]
        call.proposal = proposal
        call.status = ToolCall.Status.WAITING
        call.state = ToolCall.State.DONE
        call.result = {
            "proposal": proposal.pk,
            "status": proposal.status,
            "outcome": " ".join(["Nothing has run. It waits for a signature.", *notices]).strip(),
        }
        call.trace.append(step("approval", "waiting", f"Proposal #{proposal.pk} needs a signature."))
        call.save()
        calls.announce(call)
