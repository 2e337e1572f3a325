from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.response import Response
from typing_extensions import TypedDict

from accounts.queries import signed_in
from core.web.api import Route, list_response
from incidents.models import Runbook
from incidents.queries import require_reader
from incidents.runbooks import queries

QUERY = OpenApiParameter(
    "q", description=f"Search words. Gives the best {queries.MAX_MATCHES}, with excerpts."
)
SECTION = OpenApiParameter("section", description="One of `sections`, to read that alone.")


class RunbookHeading(TypedDict):
    slug: str
    title: str
    path: str


def _listed(runbook: Runbook) -> RunbookHeading:
    return {"slug": runbook.slug, "title": runbook.title, "path": runbook.path}


@Route("GET", "List runbooks", RunbookHeading | queries.Match, paged_by=str, parameters=[QUERY])
def runbooks(request: Request) -> Response:
    require_reader(signed_in(request))
    if query := request.query_params.get("q", "").strip():
        matches = queries.search(query, queries.MAX_MATCHES)
        return Response({"results": [match.model_dump() for match in matches], "next": None})
    return list_response(request, Runbook.objects.defer("body"), _listed, "slug")


@Route("GET", "Get a runbook", queries.RunbookRecord, parameters=[SECTION])
def runbook(request: Request, slug: str) -> Response:
    """Whole, unless a section is asked for: only a model needs it cut."""
    require_reader(signed_in(request))
    section = request.query_params.get("section", "").strip()
    record = queries.read(slug, section)
    whole = {} if section else {"body": queries.runbook(slug).body, "truncated": False}
    return Response(record.model_dump() | whole)
