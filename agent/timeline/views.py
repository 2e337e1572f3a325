from dataclasses import asdict

from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe
from rest_framework.decorators import api_view, renderer_classes
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import User
from accounts.queries import signed_in
from agent.timeline import postmortem
from agent.timeline.entries import timeline
from incidents import queries


def _download(user: User, id_: str) -> HttpResponse:
    incident = queries.incident(user, id_)
    disposition = content_disposition_header(True, f"{incident.id}-postmortem.md")
    return HttpResponse(
        postmortem.draft(incident, timeline(user, incident)),
        content_type="text/markdown; charset=utf-8",
        headers={"Content-Disposition": disposition},
    )


@require_safe
def postmortem_page(request: HttpRequest, id_: str) -> HttpResponse:
    return _download(signed_in(request), id_)


class _Markdown(JSONRenderer):
    """Only so that a client may ask for Markdown. An error is JSON all the same."""

    media_type = "text/markdown"


@api_view(["GET"])
@renderer_classes([JSONRenderer, _Markdown])
def postmortem_api(request: Request, id_: str) -> HttpResponse:
    return _download(signed_in(request), id_)


@api_view(["GET"])
def timeline_api(request: Request, id_: str) -> Response:
    user = signed_in(request)
    found = timeline(user, queries.incident(user, id_))
    return Response({"results": list(map(asdict, found.entries)), "next": None, "truncated": found.truncated})
