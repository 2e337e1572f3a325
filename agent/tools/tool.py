"""The one shape that every tool has, however it was written."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from asgiref.sync import sync_to_async
from django.conf import settings
from pydantic import BaseModel

from accounts.models import User
from agent.tools.manifest import Manifest
from core.errors import Refusal
from core.text import digest, quote

BUILT_IN = "built-in"
# What every provider takes as a function's name, less the names that ADK keeps for itself.
NAME = re.compile(r"(?!adk_)[A-Za-z][A-Za-z0-9_-]{0,63}")


class ToolError(Refusal):
    """A failure whose text may reach the model. With `passing`, a read is tried again."""

    def __init__(self, detail: str, *, passing: bool = False, code: str = "tool_error") -> None:
        super().__init__(code, detail)
        self.passing = passing


@dataclass(frozen=True)
class Context:
    """What a tool knows of its call. The model can set none of it."""

    user: User  # who is signed in
    viewer: User  # whose view of services applies: narrower than `user`'s where others read along
    read: Callable[[str, dict[str, Any]], dict[str, Any]] = field(repr=False)

    def call(self, tool: str, /, **arguments: Any) -> dict[str, Any]:
        """Another read's result, through the governor, as the same person. Raises ToolError if it fails."""
        return self.read(tool, arguments)

    async def acall(self, tool: str, /, **arguments: Any) -> dict[str, Any]:
        return await sync_to_async(self.read)(tool, arguments)


@dataclass(frozen=True, eq=False)
class Tool:
    name: str
    description: str
    Args: type[BaseModel]
    run: Callable[[Any, Context], Any]
    manifest: Manifest
    transport: dict[str, Any] = field(default_factory=lambda: {"kind": "native"})
    source: str = BUILT_IN  # or the file that defines it
    manifest_file: str = ""
    how: Callable[[dict[str, Any]], str] | None = None  # what a call would do, for its approver
    fingerprints: Callable[[], dict[str, str]] = dict  # of its code: a proposal goes stale when one changes
    check: Callable[[], str] | None = None  # for `seconder doctor`; it must not run the tool
    stopping_s: float = 0  # for a transport that stops itself at `timeout_s`: how long that may take

    def validated(self) -> Self:
        """Raises ValueError for what would otherwise spoil every request to the model."""
        if not NAME.fullmatch(self.name):
            raise ValueError(
                f"{quote(self.name)} cannot name a tool. Use at most 64 letters, digits, _ and -, "
                "beginning with a letter, and not with adk_."
            )
        if "properties" not in self.schema:
            raise ValueError(f"{self.name}: `Args` must be a model with named fields.")
        _ = self.digest
        return self

    @property
    def is_write(self) -> bool:
        return self.manifest.side_effect == "write"

    @property
    def timeout_s(self) -> float:
        return self.manifest.timeout_s or settings.AGENT_TOOL_TIMEOUT_S

    @property
    def deadline_s(self) -> float:
        """When its worker is killed."""
        return self.timeout_s + self.stopping_s

    @property
    def signature(self) -> str:
        parts = []
        for name, about in self.schema["properties"].items():
            optional = name not in self.schema.get("required", ()) and "default" not in about
            default = f" = {json.dumps(about['default'], ensure_ascii=False)}" if "default" in about else ""
            parts.append(f"{name}{'?' if optional else ''}: {_kind(about)}{default}")
        return f"{self.name}({', '.join(parts)})"

    @cached_property
    def schema(self) -> dict[str, Any]:
        """The arguments' JSON Schema, without the parts that cost tokens and tell a model nothing."""
        schema: dict[str, Any] = _lean(self.Args.model_json_schema())
        schema.pop("description", None)
        return schema

    @cached_property
    def digest(self) -> str:
        """What a pin records. Changing what it covers would break stored pins."""
        return digest([self.name, self.description, self.schema, self.manifest.side_effect, self.transport])


def _kind(schema: dict[str, Any]) -> str:
    if choices := [*map(str, schema.get("enum", ())), *map(_kind, schema.get("anyOf", ()))]:
        return "|".join(choices)
    if isinstance(schema.get("items"), dict):
        return f"{_kind(schema['items'])}[]"
    return str(schema.get("type") or schema.get("$ref", "any").rpartition("/")[2])


def _lean(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    lean = {
        key: value for key, value in schema.items() if key != "title" and (key, value) != ("default", None)
    }
    for key in ("properties", "$defs"):
        if key in lean:
            lean[key] = {name: _lean(part) for name, part in lean[key].items()}
    if "items" in lean:
        lean["items"] = _lean(lean["items"])
    if lean.get("additionalProperties") is False:
        del lean["additionalProperties"]  # the governor refuses unknown keys for every tool
    choices = [_lean(choice) for choice in lean.pop("anyOf", []) if choice != {"type": "null"}]
    return lean | (choices[0] if len(choices) == 1 else {"anyOf": choices} if choices else {})
