from datetime import datetime
from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.response import Response
from typing_extensions import TypedDict

from audit import exports, queries, views
from audit.models import Entry
from audit.signing.envelope import Envelope
from core.web.api import Route, list_response
from core.web.paging import filtered

FORMAT = OpenApiParameter("kind", str, "path", enum=list(exports.FORMATS))
FILES = [one.content_type.partition(";")[0] for one in exports.FORMATS.values()]


class AuditEntry(TypedDict):
    seq: int
    time: datetime
    event: str
    actor: str
    target: str
    service: str
    incident: str
    proposal: int | None
    data: dict[str, Any]
    previous_hash: str
    hash: str


def _record(entry: Entry) -> dict[str, Any]:
    """Unchecked, so that a damaged entry can still be read."""
    return {name: getattr(entry, name) for name in AuditEntry.__annotations__}


@Route(
    "GET",
    "List audit entries",
    AuditEntry,
    "Newest first. `event` takes one (`proposal.approved`), a family (`proposal`), or several joined by commas.",
    paged_by=int,
    filters=queries.EntryFilter,
)
def entries(request: Request) -> Response:
    rows = filtered(queries.EntryFilter(request.query_params, queries.entries(request.user)))
    return list_response(request, rows, _record, "-seq")


@Route(
    "GET",
    "Export audit entries",
    Any,
    "Oldest first.",
    media_types=FILES,
    filters=queries.EntryFilter,
    parameters=[FORMAT],
)
def export(request: Request, kind: str) -> HttpResponseBase:
    return exports.download(request._request, request.user, kind)


@Route("GET", "Get a signed receipt", Envelope, errors={409: "The audit log is damaged."})
def receipt(request: Request, proposal: int) -> HttpResponseBase:
    return views.receipt(request._request, proposal)
