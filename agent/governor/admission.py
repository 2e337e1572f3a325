"""Steps 1 and 2: is there such a tool for this caller, and do the arguments fit it?"""

from typing import Any

from pydantic import BaseModel, ValidationError

from agent.governor.request import Blocked, Caller
from agent.models import ToolState
from agent.tools import registry
from agent.tools.tool import Tool
from approvals.operations.tool import MAX_ARGUMENT_BYTES
from core.errors import listing
from core.text import canonical, explain, quote

# The key that is stored in place of arguments that were not a JSON object, or were too large. Its value says which.
UNREADABLE = "(unreadable)"


def check_state(tool: Tool, state: ToolState | None) -> None:
    if state and state.disabled:
        raise Blocked("tool_disabled", f"An admin has switched {tool.name} off, on the Tools page.")
    if state and state.pin and state.pin != tool.digest:
        advice = f"Review it, then run `seconder tools pin {tool.name}`."
        raise Blocked(
            "digest_mismatch", f"The definition of {tool.name} changed after it was pinned. {advice}"
        )


def check_unchanged(tool: Tool, side_effect: str) -> None:
    """On a worker, which may have been started with other files than the process that let the call through."""
    if tool.manifest.side_effect != side_effect:
        raise Blocked("digest_mismatch", f"The processes disagree on what {tool.name} is. Restart them all.")


def check_entry_point(tool: Tool, entry_point: str) -> None:
    if tool.is_write and entry_point != "agent":
        raise Blocked(
            "tool_not_offered", f"{tool.name} is a write. Propose it instead: it needs a signature."
        )
    if tool.manifest.side_effect == "annotate" and entry_point not in ("agent", "api"):
        raise Blocked("tool_not_offered", f"{tool.name} is not a read, and only reads are offered here.")


def offered_tool(name: str, entry_point: str) -> Tool:
    if name not in registry.tools:
        detail = f"{quote(name)} is not among: {listing(sorted(registry.tools))}."
        raise Blocked("tool_unknown", "There is no such tool.", detail)
    tool = registry.tools[name]
    check_state(tool, ToolState.objects.filter(name=name).first())
    check_entry_point(tool, entry_point)
    return tool


def parse(tool: Tool, arguments: dict[str, Any]) -> BaseModel:
    return tool.Args.model_validate_json(canonical(arguments), extra="forbid")


def check_arguments(caller: Caller, tool: Tool, arguments: dict[str, Any]) -> None:
    if UNREADABLE in arguments:
        raise Blocked(
            "schema_invalid", f"The arguments must be a JSON object of at most {MAX_ARGUMENT_BYTES:,} bytes."
        )
    try:
        parse(tool, arguments)
    except ValidationError as error:
        detail = f"{explain(error)}. It takes: {listing(tool.schema['properties'])}."
        raise Blocked("schema_invalid", f"The arguments do not fit {tool.name}.", detail) from None
    if caller.invented and tool.is_write:
        detail = f"Use one that appeared in this conversation, not {listing(caller.invented)}."
        raise Blocked("schema_invalid", "An argument holds a pseudonym that stands for nothing.", detail)
