"""Gives every API error the form {"code", "detail"}."""

from typing import Annotated, Any

from pydantic import Field
from rest_framework.exceptions import APIException, ValidationError
from rest_framework.response import Response
from rest_framework.views import exception_handler
from typing_extensions import TypedDict

from core.errors import Refusal
from core.text import storable
from core.web.pages import mark_refused


class Error(TypedDict):
    code: Annotated[str, Field(description="Stable, for programs.")]
    detail: Annotated[str, Field(description="Why, and the cure, for people.")]


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Refusal):
        mark_refused(context["request"], error)
        return Response(Error(code=error.code, detail=storable(error.detail)), status=error.status)
    response = exception_handler(error, context)
    if response is not None and isinstance(error, APIException):
        code = "invalid" if isinstance(error, ValidationError) else error.default_code
        detail = " ".join(map(str, error.detail)) if isinstance(error.detail, list) else str(error.detail)
        response.data = Error(code=code, detail=storable(detail))
    return response
