"""Makes a tool of a plain function, or of any object that has a tool's four parts."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, TypeVar, get_type_hints

from asgiref.sync import async_to_sync
from pydantic import BaseModel, Field, create_model

from agent.tools.manifest import Manifest
from agent.tools.tool import Context, Tool

F = TypeVar("F", bound=Callable[..., Any])


def tool(bare: None = None, /, **manifest: Any) -> Callable[[F], F]:
    """States a function's manifest, as in `@tool(side_effect="read")`. The function stays as it is."""
    if bare is not None:
        raise TypeError(
            '`@tool` needs a manifest, as in `@tool(side_effect="read")`. A write needs no `@tool`.'
        )

    def declare(function: F) -> F:
        function.manifest = manifest  # type: ignore[attr-defined]
        return function

    return declare


async def _awaited(result: Awaitable[Any]) -> Any:
    return await result


def _finished(result: Any) -> Any:
    """Tests the result, because a decorator can hide that a function is async."""
    return async_to_sync(_awaited)(result) if inspect.isawaitable(result) else result


def model_field(name: str, annotation: Any, default: Any) -> dict[str, Any]:
    """For `create_model`. Aliases a name that Pydantic reserves, such as `json` or `schema`."""
    if hasattr(BaseModel, name) or name.startswith("_"):
        return {f"argument_{name}": (Annotated[annotation, Field(alias=name)], default)}
    return {name: (annotation, default)}


def from_function(function: Callable[..., Any]) -> Tool:
    """Its type hints are the schema, and its docstring the description."""
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {}
    parameters, wants_context = [], []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"{function.__name__}: the parameter `{parameter}` cannot be passed by name.")
        if hints.get(name) in (Context, Context | None) or (name == "ctx" and name not in hints):
            wants_context.append(name)
        elif name not in hints:
            raise TypeError(f"{function.__name__}: the parameter `{name}` needs a type hint.")
        else:
            default = ... if parameter.default is parameter.empty else parameter.default
            fields |= model_field(name, hints[name], default)
            parameters.append(name)

    def run(args: BaseModel, ctx: Context) -> Any:
        values = {name: getattr(args, field) for name, field in zip(parameters, fields, strict=True)}
        return _finished(function(**values, **dict.fromkeys(wants_context, ctx)))

    return Tool(
        name=function.__name__,
        description=inspect.getdoc(function) or function.__name__.replace("_", " ").capitalize(),
        Args=create_model(function.__name__, **fields),
        run=run,
        manifest=Manifest.model_validate(getattr(function, "manifest", {})),
    )


def from_anything(found: Any) -> Tool:
    if not _is_tool_object(found):
        return from_function(found)
    made: Any = found() if inspect.isclass(found) else found
    kind = type(made).__name__
    for part in ("name", "description"):
        if not isinstance(getattr(made, part, None), str):
            raise TypeError(f"{kind} has `Args` and `run`, so it is a tool, and needs a `{part}`.")
    if not (inspect.isclass(made.Args) and issubclass(made.Args, BaseModel)):
        raise TypeError(f"{kind}: `Args` must be a Pydantic model.")
    try:
        inspect.signature(made.run).bind("args", "ctx")
    except TypeError:
        raise TypeError(f"{kind}: `run` must take `args` and `ctx`.") from None
    # Ignoring the attribute would make a read wait for signatures.
    if hasattr(made, "side_effect") and not hasattr(made, "manifest"):
        raise TypeError(f'{kind}: state it as `manifest = {{"side_effect": "{made.side_effect}"}}`.')
    return Tool(
        name=made.name,
        description=made.description,
        Args=made.Args,
        run=lambda args, ctx: _finished(made.run(args, ctx)),
        manifest=Manifest.model_validate(getattr(made, "manifest", {})),
    )


def _is_tool_object(value: Any) -> bool:
    """Looked up statically: a lazy client may claim to have anything, or connect when it is asked."""
    has_parts = all(inspect.getattr_static(value, part, None) is not None for part in ("Args", "run"))
    return has_parts and not inspect.ismodule(value)


def candidates(namespace: dict[str, Any]) -> list[Any]:
    """A module's tools. A class counts if it has no instance there, and no subclass."""
    kinds = {type(value) for value in namespace.values()}

    def stands_alone(kind: type) -> bool:
        return kind.__module__ == namespace["__name__"] and kind not in kinds and not kind.__subclasses__()

    objects = [
        value
        for name, value in namespace.items()
        if not name.startswith("_")
        and _is_tool_object(value)
        and (not inspect.isclass(value) or stands_alone(value))
    ]
    return [*public_functions(namespace), *objects]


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
