"""Tells drf-spectacular what each `Route` says. It is slow to import, so this loads only when asked for."""

import re
import threading
from datetime import datetime
from functools import cache
from http import HTTPStatus
from importlib.metadata import version
from typing import Any, cast

from django import forms
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ResolvedComponent
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse
from pydantic import TypeAdapter

from core.web.api import Error, Route
from core.web.bodies import Text

Schema = dict[str, Any]

_generating = threading.Lock()  # drf-spectacular keeps state on its classes, and fails in two threads at once

ERRORS = {
    400: "The body, a filter or a header is not valid.",
    401: "The token is missing, wrong, expired or revoked.",
    403: "Your roles or teams do not allow this.",
    404: "It does not exist, or is not yours to see.",
    413: "The body is too large.",
    429: "Too many requests. Wait for `Retry-After` seconds.",
    503: "Seconder is busy, or its database is full or away.",
}
RETRY_AFTER = OpenApiParameter("Retry-After", int, "header", description="In seconds.", response=[429, 503])

_EMPTY = {"type": "string", "const": ""}  # the same as leaving the parameter out
_QUERY: dict[type, Schema] = {
    str: {"type": "string"},
    int: {"anyOf": [{"type": "integer"}, _EMPTY]},
    datetime: {
        "anyOf": [{"type": "string", "format": "date-time"}, {"type": "string", "format": "date"}, _EMPTY],
        "not": {"pattern": "^(0001|9999)"},
    },
}


def _filter_schema(field: forms.Field) -> Schema:
    if isinstance(field, forms.ChoiceField):
        return {"type": "string", "enum": [value for value, _ in field.widget.choices]}
    if isinstance(field, forms.DateTimeField | forms.IntegerField):
        return _QUERY[int if isinstance(field, forms.IntegerField) else datetime]
    longest = getattr(field, "max_length", None)
    return TypeAdapter(Text).json_schema() | ({"maxLength": longest} if longest else {})


class RouteSchema(AutoSchema):
    view: Any

    @property
    def route(self) -> Route:
        return cast(Route, self.view.routes[self.method])

    def get_summary(self) -> str:
        return self.route.summary.format(last_segment=self.path.split("/")[-2])

    def get_operation_id(self) -> str:
        words = re.findall(r"\w+", self.get_summary().lower())
        return "_".join(word for word in words if word not in ("a", "an"))

    def get_description(self) -> str:  # type: ignore[override]
        return self.route.about

    def get_auth(self) -> list[Schema]:
        return [{"token": []}]

    def get_override_parameters(self) -> list[Any]:
        parameters = [*self.route.parameters, RETRY_AFTER]
        for name, one in self.route.filters.base_filters.items() if self.route.filters else ():
            about = one.extra.get("help_text", "")
            parameters.append(OpenApiParameter(name, _filter_schema(one.field), description=about))
        if self.route.paged_by:
            about = "Where the page begins. `next` holds it."
            parameters.append(OpenApiParameter("after", _QUERY[self.route.paged_by], description=about))
        return parameters

    def get_request_serializer(self) -> Any:
        return {"application/json": self.route.takes} if self.route.takes else None

    def get_response_serializers(self) -> Any:
        route = self.route
        success = self._schema(route.gives) or OpenApiTypes.ANY
        if route.paged_by:
            following = {"type": ["string", "null"], "format": "uri"}
            properties = {"results": {"type": "array", "items": success}, "next": following}
            success = {"type": "object", "properties": properties, "required": list(properties)}
        responses: dict[Any, OpenApiResponse] = {
            (status, *route.media_types): OpenApiResponse(success, HTTPStatus(status).phrase)
            for status in route.statuses
        }
        possible = {404: "{" in self.path, 413: self.method != "GET", 429: route.throttled}
        usual = {status: why for status, why in ERRORS.items() if possible.get(status, True)}
        errors, error = sorted({**usual, **route.errors}.items()), self._schema(Error)
        return responses | {status: OpenApiResponse(error, why) for status, why in errors}

    def _schema(self, type_: Any) -> Schema:
        """drf-spectacular reads Pydantic's models, but drops what Pydantic knows of a TypedDict's fields."""
        # Inside a list, a named type becomes a reference.
        listed = TypeAdapter(list[type_]).json_schema(
            mode="serialization", ref_template="#/components/schemas/{model}"
        )
        for name, schema in listed.get("$defs", {}).items():
            component = ResolvedComponent(name, ResolvedComponent.SCHEMA, schema, name)  # type: ignore[no-untyped-call]
            self.registry.register_on_missing(component)
        return dict(listed["items"])


class _Generator(SchemaGenerator):
    def create_view(self, callback: Any, method: str, request: Any = None) -> Any:
        view = super().create_view(callback, method, request)  # type: ignore[no-untyped-call]
        view.schema = RouteSchema()  # as DEFAULT_SCHEMA_CLASS, every process would import it as it starts
        return view


def described(endpoints: list[tuple[str, str, str, Any]]) -> list[tuple[str, str, str, Any]]:
    """Leaves out MCP and A2A. Renames `id_` to `id`, and gives each bare `<name>` its implied converter."""
    return [
        (path.replace("id_", "id"), re.sub(r"<(\w+)>", r"<str:\1>", route.replace("id_", "id")), method, view)
        for path, route, method, view in endpoints
        if hasattr(view.cls, "routes")
    ]


@cache
def document() -> Schema:
    with _generating:
        return dict(_Generator(api_version=version("seconder")).get_schema(public=True))  # type: ignore[no-untyped-call]
