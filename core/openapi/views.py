from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from core.openapi import document, reference
from core.openapi.routes import Route


@Route("GET", "Get this document", dict[str, Any])
@api_view(["GET"])
def openapi(request: Request) -> Response:
    return Response(document.build())


@require_safe
def download(request: HttpRequest) -> HttpResponse:
    """For a browser, which has a session and no token."""
    return JsonResponse(document.build(), json_dumps_params={"indent": 2})


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    whole = document.build()
    context = {
        "introduction": reference.prose(whole["info"]["description"]),
        "groups": reference.operations(whole, request.build_absolute_uri("/").rstrip("/")),
        "shapes": reference.shapes(whole),
    }
    return render(request, "api/reference.html", context)
