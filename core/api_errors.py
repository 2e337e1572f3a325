"""Gives every API error the form {"code", "detail"}."""

from typing import Any

from rest_framework.exceptions import APIException, ValidationError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from core.errors import Refusal
from core.pages import mark_refused


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Refusal):
        mark_refused(context["request"], error)
        return Response({"code": error.code, "detail": error.detail}, status=error.status)
    response = exception_handler(error, context)
    if response is not None and isinstance(error, APIException):
        code = "invalid" if isinstance(error, ValidationError) else error.default_code
        response.data = {"code": code, "detail": _sentence(error.detail)}
    return response


def _sentence(detail: Any) -> str:
    if isinstance(detail, dict):
        named = ((f"{name}: " * (name != "non_field_errors"), item) for name, item in detail.items())
        return " ".join(prefix + _sentence(item) for prefix, item in named)
    return " ".join(map(_sentence, detail)) if isinstance(detail, list) else str(detail)
