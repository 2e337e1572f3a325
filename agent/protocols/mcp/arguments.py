"""A model for the arguments of a tool whose JSON Schema comes from another server."""

from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from typing import Any, Self

import re2
from pydantic import BaseModel, Field, create_model, model_validator

from agent.protocols.jsonrpc import Json
from agent.tools.functions import model_field
from core.text import objects_in, shorten


def given(args: BaseModel) -> Json:
    """With the defaults, and without what has none and was left out."""
    named = args.model_dump(mode="json", by_alias=True, exclude_unset=True)
    whole = args.model_dump(mode="json", by_alias=True)
    return {name: value for name, value in whole.items() if value is not None or name in named}


def _expanded(about: Any) -> Json:
    """Expands a boolean schema or a list of types, which our forms and signatures do not read."""
    if not isinstance(about, dict):
        return {} if about else {"not": {}}
    if not isinstance(about.get("type"), list):
        return about
    rest = {key: value for key, value in about.items() if key != "type"}
    return {"anyOf": [{"type": kind} for kind in about["type"]], **rest}


def _pattern(validator: Any, pattern: str, value: Any, schema: Json) -> Iterator[Exception]:
    """In linear time. A pattern that needs more is left for the server to check."""
    from jsonschema import ValidationError

    options = re2.Options()
    options.log_errors = False
    with suppress(re2.error):
        if isinstance(value, str) and not re2.search(pattern, value, options):
            yield ValidationError("")


def _validator(schema: Json) -> Any:
    # Imported here, so that only a process with an MCP tool loads them.
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry

    kind: Any = validators.validator_for(schema, default=Draft202012Validator)
    try:
        kind.check_schema(schema, format_checker=None)
    except SchemaError as error:
        raise ValueError(f"its schema is not valid: {shorten(error.message, 200)}") from None
    for part in objects_in(schema):
        if "patternProperties" in part:
            raise ValueError("its schema uses patternProperties, which cannot be checked in linear time")
        if isinstance(target := part.get("$ref"), str) and not target.startswith("#"):
            raise ValueError("its schema refers to another document, and Seconder fetches none")
    # Meeting `$schema` again through a reference, the library would go back to its own `pattern`.
    own = deepcopy(schema)
    for part in objects_in(own):
        part.pop("$schema", None)
    return validators.extend(kind, {"pattern": _pattern})(own, registry=Registry())  # type: ignore[no-untyped-call]


def _problems(validator: Any, arguments: Json) -> str:
    """Without the values, which may be secret."""
    from referencing.exceptions import Unresolvable

    try:
        errors = list(validator.iter_errors(arguments))
    except (Unresolvable, RecursionError):
        return "the tool's schema has a reference that leads nowhere"
    return "; ".join(
        f"{'.'.join(map(str, error.path)) or 'arguments'} must fit "
        f"{error.validator}: {shorten(str(error.validator_value), 200)}"
        for error in errors[:10]
    )


def model_of(name: str, schema: Json) -> type[BaseModel]:
    """Raises ValueError for a schema that cannot be used."""
    validator = _validator(schema)
    properties = {key: _expanded(about) for key, about in schema.get("properties", {}).items()}
    definitions = {key: schema[key] for key in ("$defs", "definitions") if key in schema}

    class Checked(BaseModel):
        @model_validator(mode="after")
        def _fits(self) -> Self:
            # A write's model is extended with a reason for the approver, which the server never sees.
            if problems := _problems(validator, {k: v for k, v in given(self).items() if k in properties}):
                raise ValueError(problems)
            return self

        @classmethod
        def model_json_schema(cls, *args: Any, **options: Any) -> Json:
            ours = super().model_json_schema(*args, **options)
            return ours | definitions | {"properties": ours["properties"] | properties}

    fields: Json = {}
    for key, about in properties.items():
        default = Field() if key in schema.get("required", ()) else Field(about.get("default"))
        fields |= model_field(key, Any, default)
    return create_model(name, __base__=Checked, **fields)
