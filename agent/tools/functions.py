"""Makes a tool of a plain function: its type hints are the schema, and its docstring the description."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, get_type_hints

from asgiref.sync import async_to_sync
from pydantic import BaseModel, create_model

from agent.tools.manifest import Manifest
from agent.tools.tool import Context, Tool

F = TypeVar("F", bound=Callable[..., Any])


def tool(**manifest: Any) -> Callable[[F], F]:
    """States a function's manifest, as in `@tool(side_effect="read")`. The function stays as it is."""

    def declare(function: F) -> F:
        function.manifest = manifest  # type: ignore[attr-defined]
        return function

    return declare


def synchronous(function: Callable[..., Any]) -> Callable[..., Any]:
    return async_to_sync(function) if inspect.iscoroutinefunction(function) else function


def from_function(function: Callable[..., Any]) -> Tool:
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {}
    wants_context = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"{function.__name__}: the parameter `{parameter}` cannot be passed by name.")
        if hints.get(name) is Context or (name == "ctx" and name not in hints):
            wants_context.append(name)
        elif name not in hints:
            raise TypeError(f"{function.__name__}: the parameter `{name}` needs a type hint.")
        else:
            fields[name] = (hints[name], ... if parameter.default is parameter.empty else parameter.default)

    def run(args: BaseModel, ctx: Context) -> Any:
        return synchronous(function)(**dict(args), **dict.fromkeys(wants_context, ctx))

    return Tool(
        name=function.__name__,
        description=inspect.getdoc(function) or function.__name__.replace("_", " ").capitalize(),
        Args=create_model(function.__name__, **fields),
        run=run,
        manifest=Manifest.model_validate(getattr(function, "manifest", {})),
    )


def public_functions(namespace: dict[str, Any]) -> list[Callable[..., Any]]:
    """Those that a module defines itself, and does not hide behind an underscore."""
    return [
        value
        for name, value in namespace.items()
        if not name.startswith("_")
        and inspect.isfunction(inspect.unwrap(value) if callable(value) else value)
        and value.__module__ == namespace["__name__"]
        and value.__name__ == name
    ]
