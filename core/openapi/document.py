import re
from collections.abc import Iterator
from datetime import datetime
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

from django import forms
from django.conf import settings
from django.urls import get_resolver
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

from core.openapi.routes import PREFIX, Download, Parameter, Route, Schema, described
from core.web.api import Error
from core.web.bodies import Text
from core.web.paging import PAGE_SIZE

JSON = "application/json"
INTRODUCTION = f"""\
Send `Authorization: Bearer TOKEN`. Make a token on your account page; it acts as you, with your roles.
A list gives {PAGE_SIZE} rows at a time, and `next` is the address of the rest. An error has a `code` for programs
and a `detail` for people. The API never redirects."""

ERRORS = {
    400: "The body, a filter or a header is not valid.",
    401: "The token is missing, wrong, expired or revoked.",
    403: "Your roles or teams do not allow this.",
    404: "It does not exist, or is not yours to see.",
    413: "The body is too large.",
    429: "Too many requests. Wait for `Retry-After` seconds.",
    503: "Seconder is busy, or its database is full or away.",
}
RETRY_AFTER = {"Retry-After": {"description": "Seconds to wait.", "schema": {"type": "integer"}}}

_ARGUMENT = re.compile(r"<(?:(\w+):)?(\w+)>")
_IDS = {"id_": "id", "pk": "id"}
_CONVERTERS: dict[str, Schema] = {
    "int": {"type": "integer", "minimum": 1},
    "uuid": {"type": "string", "format": "uuid"},
}
_EMPTY = {"type": "string", "const": ""}  # the same as leaving the parameter out
_QUERY: dict[type, Schema] = {
    str: {"type": "string"},
    int: {"anyOf": [{"type": "integer"}, _EMPTY]},
    datetime: {
        "anyOf": [{"type": "string", "format": "date-time"}, {"type": "string", "format": "date"}, _EMPTY],
        "not": {"pattern": "^(0001|9999)"},
    },
}


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class _Shapes:
    """The schemas of all the routes' shapes, made together so that they share their definitions."""

    def __init__(self, routes: list[Route]) -> None:
        wanted: list[tuple[Any, JsonSchemaMode]] = [(Error, "serialization")]
        wanted += [(route.takes, "validation") for route in routes if route.takes]
        wanted += [
            (route.gives, "serialization") for route in routes if not isinstance(route.gives, Download)
        ]
        self._schemas, shared = TypeAdapter.json_schemas(
            [(shape, mode, TypeAdapter(shape)) for shape, mode in dict.fromkeys(wanted)],
            ref_template="#/components/schemas/{model}",
            schema_generator=_Untitled,
        )
        self.definitions = shared["$defs"]

    def sent(self, shape: Any) -> Schema:
        return self._schemas[shape, "serialization"]

    def received(self, shape: Any) -> Schema:
        return self._schemas[shape, "validation"]


def _filter_schema(field: forms.Field) -> Schema:
    if isinstance(field, forms.ChoiceField):
        return {"type": "string", "enum": [value for value, _ in field.widget.choices]}
    if isinstance(field, forms.DateTimeField):
        return _QUERY[datetime]
    if isinstance(field, forms.IntegerField):
        return _QUERY[int]
    longest = getattr(field, "max_length", None)
    return TypeAdapter(Text).json_schema() | ({"maxLength": longest} if longest else {})


def _parameters(path: str, route: Route) -> Iterator[Parameter]:
    own = {parameter.name: parameter for parameter in route.parameters}
    for converter, argument in _ARGUMENT.findall(path):
        name = _IDS.get(argument, argument)
        usual = Parameter(name, "path", _CONVERTERS.get(converter, {"type": "string", "minLength": 1}))
        yield own.pop(name, usual)
    for name, one in route.filters.base_filters.items() if route.filters else ():
        yield Parameter(name, "query", _filter_schema(one.field), one.extra.get("help_text", ""))
    yield from own.values()
    if route.paged_by:
        yield Parameter("after", "query", _QUERY[route.paged_by], "Where the page begins. `next` holds it.")


def _success(route: Route, shapes: _Shapes) -> Schema:
    if isinstance(route.gives, Download):
        return {media_type: {} for media_type in route.gives.media_types}
    schema = shapes.sent(route.gives)
    if route.paged_by:
        following = {"anyOf": [{"type": "string", "format": "uri"}, {"type": "null"}]}
        properties = {"results": {"type": "array", "items": schema}, "next": following}
        schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {JSON: {"schema": schema}}


def _responses(path: str, route: Route, shapes: _Shapes) -> Schema:
    responses: Schema = {
        str(status): {"description": HTTPStatus(status).phrase, "content": _success(route, shapes)}
        for status in route.statuses
    }
    possible = {404: "<" in path, 413: route.method != "GET", 429: route.throttled}
    errors = {status: why for status, why in ERRORS.items() if possible.get(status, True)} | dict(
        route.errors
    )
    for status, why in sorted(errors.items()):
        responses[str(status)] = {"description": why, "content": {JSON: {"schema": shapes.sent(Error)}}}
        if status in (429, 503):
            responses[str(status)]["headers"] = RETRY_AFTER
    return responses


def _operation(path: str, route: Route, shapes: _Shapes) -> Schema:
    operation: Schema = {
        "operationId": route.name,
        "summary": route.summary,
        "description": route.about,
        "tags": [re.split("[/.]", path)[0]],
        "parameters": [
            {
                "name": one.name,
                "in": one.where,
                "required": one.where == "path",
                "description": one.about,
                "schema": one.schema,
            }
            for one in _parameters(path, route)
        ],
        "responses": _responses(path, route, shapes),
    }
    if route.takes:
        schema = shapes.received(route.takes)
        named = shapes.definitions.get(schema.get("$ref", "").rpartition("/")[2], {})
        operation["requestBody"] = {"required": "required" in named, "content": {JSON: {"schema": schema}}}
    return operation


def build() -> Schema:
    found = list(described(get_resolver().url_patterns))
    shapes = _Shapes([route for _, route in found])
    paths: dict[str, Schema] = {}
    for path, route in found:
        template = _ARGUMENT.sub(lambda argument: f"{{{_IDS.get(argument[2], argument[2])}}}", path)
        paths.setdefault(f"/{PREFIX}{template}", {})[route.method.lower()] = _operation(path, route, shapes)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Seconder", "version": version("seconder"), "description": INTRODUCTION},
        "servers": [{"url": settings.SECONDER_URL.rstrip("/") or "/"}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": shapes.definitions,
        },
    }
