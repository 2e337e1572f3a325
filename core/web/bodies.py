"""Reads a request's JSON body. One model both checks a body and describes it in the OpenAPI document."""

import io
from collections.abc import Iterable, Mapping
from typing import IO, Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    ValidationError,
    model_validator,
)
from rest_framework import exceptions
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import JSONParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from core.errors import Refusal, listing
from core.text import explain, quote, storable

MAX_BODY_BYTES = 1_000_000
MAX_DEPTH = 32


class TooLarge(Refusal):
    status = 413

    @classmethod
    def over(cls, limit: int) -> Self:
        return cls("too_large", f"The request's body is over {limit:,} bytes.")


def too_deep(value: Any, levels: int = MAX_DEPTH) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(too_deep(item, levels - 1) for item in items)


class BoundedJSONParser(JSONParser):
    """Reads any body as JSON, since `curl -d` labels it as a form, and refuses a huge or deep one."""

    media_type = "*/*"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        raw = stream.read(MAX_BODY_BYTES + 1)
        if len(raw) > MAX_BODY_BYTES:
            raise TooLarge.over(MAX_BODY_BYTES)
        try:
            value = super().parse(io.BytesIO(raw), media_type, {"encoding": "utf-8-sig"})
            if not too_deep(value):
                return value
        except RecursionError:
            pass
        raise exceptions.ParseError(f"The JSON is nested more than {MAX_DEPTH} levels deep.")


class IgnoreAccept(DefaultContentNegotiation):
    """Each route has one kind of answer and errors are JSON, so `Accept` decides nothing."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type


class Body(BaseModel):
    model_config = ConfigDict(strict=True, str_strip_whitespace=True, json_schema_mode_override="validation")


class OptionalFields(Body):
    """Unknown fields are ignored. When they are all that was sent, a 2xx would hide that none was understood."""

    @model_validator(mode="before")
    @classmethod
    def _has_a_known_field(cls, data: dict[str, Any]) -> dict[str, Any]:
        if data and data.keys().isdisjoint(cls.model_fields):
            raise ValueError(
                f"There is no field {listing(map(quote, data))}. Fields: {listing(cls.model_fields)}"
            )
        return data

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        any_known = [{"maxProperties": 0}, *({"required": [name]} for name in cls.model_fields)]
        return handler(schema) | {"anyOf": any_known}


B = TypeVar("B", bound=Body)


def stated(**keywords: Any) -> Any:
    """JSON Schema for a rule that an action enforces, for pages and the API alike."""
    return Field(json_schema_extra=keywords)


def _storable(text: str) -> str:
    if storable(text) != text:
        raise ValueError("Text cannot hold NUL, or half of a surrogate pair")
    return text


Text = Annotated[str, AfterValidator(_storable), stated(pattern=r"^[^\x00]*$")]
Words = Annotated[
    str, Field(min_length=1), AfterValidator(_storable), stated(pattern=r"^[^\x00]*[^\s\x00][^\x00]*$")
]


def body(request: Request, model: type[B]) -> B:
    if not isinstance(request.data, dict):
        raise exceptions.ValidationError("The body must be a JSON object.")
    try:
        return model.model_validate(request.data)
    except ValidationError as error:
        raise exceptions.ValidationError(explain(error)) from None
