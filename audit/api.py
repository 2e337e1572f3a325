from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from audit import queries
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
