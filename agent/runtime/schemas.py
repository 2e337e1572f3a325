"""A tool's JSON Schema in a form that every provider takes. Calls are still checked against the tool's own."""

from typing import Any

from agent.tools.arguments import MOMENT
from agent.tools.registry import WHY

_NAMED = ("properties", "$defs", "definitions", "dependentSchemas")  # each maps names to schemas
_VALUES = ("const", "default", "enum", "examples")  # these hold no schema


_CHECKED_ANYWAY = (
    "minLength",
    "maxLength",
    "minimum",
    "maximum",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "minItems",
    "maxItems",
    "default",
)


def brief(schema: dict[str, Any]) -> dict[str, Any]:
    """A built-in tool's, without the limits that the governor checks anyway, or what the prompt says once."""
    kept = {key: value for key, value in schema.items() if key not in _CHECKED_ANYWAY}
    if kept.get("description") in (MOMENT["description"], WHY):
        del kept["description"]
    for key in (key for key in _NAMED if key in kept):
        kept[key] = {name: brief(one) for name, one in kept[key].items()}
    return kept


def portable(schema: Any) -> Any:
    """OpenAI refuses the whole request if any array lacks a schema for its `items`."""
    if isinstance(schema, list):
        return [portable(one) for one in schema]
    if not isinstance(schema, dict):
        return schema
    made: dict[str, Any] = {}
    for key, value in schema.items():
        if key in _NAMED and isinstance(value, dict):
            made[key] = {name: portable(one) for name, one in value.items()}
        else:
            made[key] = value if key in _VALUES else portable(value)
    kind, items = made.get("type"), made.get("items")
    if "array" in (kind if isinstance(kind, list) else [kind]) and not isinstance(items, dict):
        made["items"] = {"anyOf": items} if items and isinstance(items, list) else {}
    return made
