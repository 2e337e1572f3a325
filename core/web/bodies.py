"""Request bodies. One model both checks a body and describes it in the OpenAPI document."""

from typing import Annotated, Any, TypeVar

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
from rest_framework.request import Request

from core.errors import listing
from core.text import explain, quote, storable


class Body(BaseModel):
    model_config = ConfigDict(strict=True, str_strip_whitespace=True)


class OptionalFields(Body):
    """Unknown fields are ignored. When they are all that was sent, a 2xx would hide that none was understood."""

    @model_validator(mode="before")
    @classmethod
    def _understood(cls, data: dict[str, Any]) -> dict[str, Any]:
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


def _whole(text: str) -> str:
    if storable(text) != text:
        raise ValueError("Text cannot hold NUL, or half of a surrogate pair")
    return text


Text = Annotated[str, AfterValidator(_whole), stated(pattern=r"^[^\x00]*$")]
Words = Annotated[
    str, Field(min_length=1), AfterValidator(_whole), stated(pattern=r"^[^\x00]*[^\s\x00][^\x00]*$")
]


def body(request: Request, shape: type[B]) -> B:
    if not isinstance(request.data, dict):
        raise exceptions.ValidationError("The body must be a JSON object.")
    try:
        return shape.model_validate(request.data)
    except ValidationError as error:
        raise exceptions.ValidationError(explain(error)) from None
