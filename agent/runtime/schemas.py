"""A tool's JSON Schema in a form that every provider takes. Calls are still checked against the tool's own."""

from typing import Any

_NAMED = ("properties", "$defs", "definitions", "dependentSchemas")  # each maps names to schemas
_VALUES = ("const", "default", "enum", "examples")  # these hold no schema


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
