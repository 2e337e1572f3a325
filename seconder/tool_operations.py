"""Makes operations of the tools that need a signature: teams' writes, and reads that the policy names.

It stands above `agent`, so that the import contract shows that the agent cannot run a write.
"""

import json
from fnmatch import fnmatchcase
from typing import Any

from agent.governor import calls, execution, output, policy
from agent.governor.request import Caller
from agent.tools import registry
from agent.tools.tool import Tool
from approvals import operations
from approvals.models import Status, Step
from approvals.operations.base import Json, Result
from approvals.operations.tool import ToolOperation
from core.text import digest
from incidents import queries

SLACK_S = 2  # on top of the tool's own limit, for the transactions before and after it
LEFT_OUT = "Left out: it concerns a service that not every reader of this proposal may see."


def offer(tool: Tool) -> None:
    """Registers a team's tool. Of a write, the registry gets only the tool that proposes it."""
    if tool.is_write:
        operation = SignedTool(tool)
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
            operations.registry[tool.name] = SignedTool(tool)


class SignedTool(ToolOperation):
    def __init__(self, tool: Tool) -> None:
        self.tool, self.name, self.description, self.Args = tool, tool.name, tool.description, tool.Args
        self.is_write = self.changes_services = tool.is_write
        self.tied_to, self.remedy_for = tool.manifest.services, tool.manifest.remedy_for

    def how(self, arguments: Json) -> str:
        if self.tool.how:
            return self.tool.how(arguments)
        values = ", ".join(
            f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in arguments.items()
        )
        return f"{self.name}({values})\n{self.description}\nDefined in: {self.tool.source}"

    def fingerprints(self) -> Json:
        manifest = self.tool.manifest
        # Left out when empty, so that a proposal from before these keys is still fresh.
        unused = {key for key in ("services", "remedy_for") if not getattr(manifest, key)}
        definition = digest([self.tool.digest, manifest.model_dump(mode="json", exclude=unused)])
        return {"definition": definition, "code": "", **self.tool.fingerprints()}

    def time_limit(self, step: Step) -> float:
        return self.tool.deadline_s + SLACK_S

    def run(self, step: Step) -> Result:
        tool, caller = self.tool, Caller(step.proposal.requested_by, "tool", within=step.proposal)
        outcome = execution.attempt(tool, step.arguments, caller)
        if not isinstance(outcome, execution.Failure):
            return Result(Status.SUCCEEDED, f"{tool.name} ran.", _shown(tool, outcome, caller))
        said = _shown(tool, {"result": outcome.detail}, caller)
        if outcome.uncertain and tool.manifest.side_effect != "read":
            return Result(Status.UNKNOWN, f"{tool.name} did not finish. {calls.MAY_HAVE_RUN}", said)
        return Result(Status.FAILED, f"{tool.name} failed.", said, acted=False)


def _shown(tool: Tool, result: dict[str, Any], caller: Caller) -> str:
    hidden = queries.hidden_from(caller.viewer)
    # What the requester may not see either was not read in their name, and is a word like any other.
    theirs = hidden - queries.hidden_from(caller.user)
    if queries.named_among(hidden, result) or queries.spoken_of(theirs, result):
        return LEFT_OUT
    shown = output.prepare(result, tool.manifest.max_result_bytes).result
    alone = next(iter(shown.values())) if shown.keys() in ({"result"}, {"output"}) else shown
    return "" if alone is None else output.text_of(alone)
