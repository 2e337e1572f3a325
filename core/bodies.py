"""Request bodies. One model both checks a body and describes it in the OpenAPI document."""

from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from rest_framework import exceptions
from rest_framework.request import Request

from core.text import explain, storable


class Body(BaseModel):
    model_config = ConfigDict(strict=True, str_strip_whitespace=True)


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
