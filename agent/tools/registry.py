"""Every tool, by name. Filled once, at start-up, in the same way in every process."""

import importlib
import pkgutil
from typing import Any, NoReturn

from django.core.exceptions import ImproperlyConfigured
from pydantic import Field, create_model

from agent.tools import builtin
from agent.tools.functions import from_function, public_functions
from agent.tools.manifest import Manifest
from agent.tools.tool import Context, Tool
from approvals import operations
from approvals.operations.base import Operation
from approvals.proposing import MAX_REASON
from core.errors import NotFound, listing
from core.text import quote

WHY = "Why, for the approver."

tools: dict[str, Tool] = {}


def register(tool: Tool) -> None:
    if other := tools.get(tool.name):
        raise ImproperlyConfigured(f"{tool.source}: the tool name {tool.name} is taken ({other.source}).")
    tools[tool.name] = tool


def named(name: str) -> Tool:
    if name not in tools:
        raise NotFound(f"There is no tool {quote(name)}. Tools: {listing(sorted(tools))}.")
    return tools[name]


def _never(args: Any, ctx: Context) -> NoReturn:
    raise RuntimeError("A write runs only as a signed operation.")


def offering(operation: Operation, manifest: Manifest, **details: Any) -> Tool:
    """The tool that proposes an operation: its arguments, and a reason for the approver."""
    reason = (str, Field("", max_length=MAX_REASON, description=WHY))
    extra: dict[str, Any] = {} if "reason" in operation.Args.model_fields else {"reason": reason}
    args = create_model(operation.name, __base__=operation.Args, **extra)
    return Tool(operation.name, operation.description, args, _never, manifest, **details)


def load() -> None:
    for found in pkgutil.iter_modules(builtin.__path__, f"{builtin.__name__}."):
        for function in public_functions(vars(importlib.import_module(found.name))):
            register(from_function(function))
    for operation in list(operations.registry.values()):
        register(offering(operation, Manifest(owner="seconder", risk="high")))
