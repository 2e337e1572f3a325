from django.http import HttpResponseBase
from rest_framework import serializers
from rest_framework.decorators import api_view, renderer_classes
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from audit import exports, queries, views
from audit.models import Entry
from core.api import list_response
from core.paging import filtered


class EntrySerializer(serializers.ModelSerializer[Entry]):
    class Meta:
        model = Entry
        fields = [
            *("seq", "time", "event", "actor", "target", "service", "incident", "proposal"),
            *("data", "previous_hash", "hash"),
        ]


@api_view(["GET"])
def entries(request: Request) -> Response:
    rows = filtered(queries.EntryFilter(request.query_params, queries.entries(request.user)))
    return list_response(request, rows, lambda entry: EntrySerializer(entry).data, "-seq")


class _WhateverIsAccepted(JSONRenderer):
    """Lets a client ask for text/csv. Only errors are rendered."""

    media_type = "*/*"


@api_view(["GET"])
@renderer_classes([JSONRenderer, _WhateverIsAccepted])
def export(request: Request, kind: str) -> HttpResponseBase:
    return exports.download(request._request, request.user, kind)


@api_view(["GET"])
def receipt(request: Request, proposal: int) -> HttpResponseBase:
    return views.receipt(request._request, proposal)
