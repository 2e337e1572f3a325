from datetime import UTC, datetime
from typing import Any

from django.core.validators import URLValidator
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.queries import signed_in
from core.api import body, list_response
from core.paging import filtered
from incidents.changes import actions, queries
from incidents.changes.models import Change

# What CI systems and other trackers call our fields.
ALIASES = {"description": "summary", "title": "summary", "type": "kind", "at": "time", "timestamp": "time"}


class Moment(serializers.DateTimeField):
    def to_internal_value(self, value: Any) -> datetime:
        if str(value).isdecimal() and len(str(value)) == 10:  # what `date +%s` prints
            return datetime.fromtimestamp(int(value), UTC)
        return super().to_internal_value(value)


def _optional(limit: int, **options: Any) -> serializers.CharField:
    return serializers.CharField(max_length=limit, required=False, allow_blank=True, **options)


class NewChange(serializers.Serializer[Any]):
    service = serializers.CharField(max_length=100)
    kind = serializers.CharField(max_length=30, default="deploy")
    summary = _optional(2000)
    version = _optional(200)
    author = _optional(200)
    url = _optional(1000, validators=[URLValidator(["http", "https"])])
    time = Moment(required=False)
    id = _optional(200, source="key")

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict):  # a pipeline's unset variable arrives as "" or null
            given = {name.strip().lower(): value for name, value in data.items() if value not in ("", None)}
            data = {ALIASES[name]: given[name] for name in ALIASES if name in given} | given
        return super().to_internal_value(data)

    def validate_kind(self, kind: str) -> str:
        return kind.lower()


def _shape(change: Change) -> dict[str, Any]:
    return queries.ChangeRecord.of(change).model_dump()


@api_view(["GET", "POST"])
def changes(request: Request) -> Response:
    user = signed_in(request)
    if request.method == "POST":
        change, is_new = actions.record_change(user=user, **body(request, NewChange))
        return Response(_shape(change), status=201 if is_new else 200)
    rows = filtered(queries.ChangeFilter(request.query_params, queries.changes(user)))
    return list_response(request, rows, _shape, "-id")
