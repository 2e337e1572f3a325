"""The API's reference page and OpenAPI document."""

from typing import Any

from csp.decorators import csp_update
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from core.web.api import Route


@require_safe
def download(request: HttpRequest) -> HttpResponse:
    from core.web import openapi

    return JsonResponse(openapi.document(), json_dumps_params={"indent": 2})


@Route("GET", "Get this document", dict[str, Any])
def document(request: HttpRequest) -> HttpResponse:
    """The same, for a token in place of a session."""
    return download(request)


@require_safe
@csp_update({"img-src": ["data:"]})  # Swagger UI's stylesheet holds its icons
def page(request: HttpRequest) -> HttpResponse:
    return render(request, "api/reference.html")
