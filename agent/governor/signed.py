"""Makes operations of the tools that need a signature: teams' writes, and reads that the policy names."""

import json
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from agent.governor import calls, execution, output, policy
from agent.governor.request import Caller
from agent.tools import registry
from agent.tools.tool import Tool
from approvals import operations
from approvals.models import Effect, Proposal, Status
from approvals.operations.base import Result
from approvals.operations.tool import ToolOperation
from core.text import digest
from incidents import queries

LEFT_OUT = "Left out: it concerns a service that not every reader of this proposal may see."


def offer(tool: Tool) -> None:
    """Registers a team's tool. Of a write, the registry gets only the tool that proposes it."""
    if tool.is_write:
        operation = _operation(tool)
        details = {name: getattr(tool, name) for name in ("transport", "source", "manifest_file", "check")}
        registry.register(registry.offering(operation, tool.manifest, **details))
        operations.registry[tool.name] = operation
    else:
        registry.register(tool)


def offer_guarded_reads() -> None:
    rules = [rule for rule in policy.current().rules if rule.effect == "needs_approval"]
    patterns = [pattern for rule in rules for pattern in rule.tools or ["*"]]
    for tool in registry.tools.values():
        if not tool.is_write and any(fnmatchcase(tool.name, pattern) for pattern in patterns):
            operations.registry[tool.name] = _operation(tool)


def _operation(tool: Tool) -> ToolOperation:
    definition = digest([tool.digest, tool.manifest.model_dump(mode="json")])
    return ToolOperation(
        name=tool.name,
        description=tool.description,
        Args=tool.Args,
        is_write=tool.is_write,
        cools_down=tool.is_write,
        how=tool.how or partial(_as_call, tool),
        current=lambda: {"definition": definition, "code": "", **tool.fingerprints()},
        limit_s=lambda: tool.deadline_s,
        perform=partial(_perform, tool),
    )


def _as_call(tool: Tool, arguments: dict[str, Any]) -> str:
    values = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in arguments.items())
    return f"{tool.name}({values})\n{tool.description}\nDefined in: {tool.source}"


def _perform(tool: Tool, proposal: Proposal) -> Result:
    """On the actions worker, once."""
    caller = Caller(proposal.requested_by, "tool", within=proposal)
    outcome = execution.attempt(tool, proposal.arguments, caller)
    if not isinstance(outcome, execution.Failure):
        return Result(Status.SUCCEEDED, f"{tool.name} ran.", _shown(tool, outcome, caller))
    said = _shown(tool, {"result": outcome.detail}, caller)
    if outcome.uncertain and tool.manifest.side_effect != "read":
        return Result(Status.UNKNOWN, f"{tool.name} did not finish. {calls.MAY_HAVE_RUN}", said)
    return Result(Status.FAILED, f"{tool.name} failed.", said, effect=Effect.NONE)


def _shown(tool: Tool, result: dict[str, Any], caller: Caller) -> str:
    hidden = queries.hidden_from(caller.viewer)
    # What the requester may not see either was not read in their name, and is a word like any other.
    theirs = hidden - queries.hidden_from(caller.user)
    if queries.named_among(hidden, result) or queries.spoken_of(theirs, result):
        return LEFT_OUT
    shown = output.prepare(result, tool.manifest.max_result_bytes).result
    alone = next(iter(shown.values())) if shown.keys() in ({"result"}, {"output"}) else shown
    return "" if alone is None else output.text_of(alone)
