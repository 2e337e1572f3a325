"""What the API's views share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from django.contrib.auth.decorators import login_not_required
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponseBase, JsonResponse
from django.urls import resolve
from django.views.decorators.csrf import csrf_exempt
from django_filters import FilterSet
from drf_spectacular.utils import OpenApiParameter
from pydantic import Field
from rest_framework.decorators import api_view
from rest_framework.exceptions import APIException, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import exception_handler
from typing_extensions import TypedDict

from core.errors import Refusal
from core.text import storable
from core.web.pages import mark_refused
from core.web.paging import M, paginate


@dataclass(frozen=True)
class Route:
    """Makes a function a DRF view, and describes it for `core.web.openapi`. Give one for each method."""

    method: str
    summary: str  # the operation's id is made from it, so programs depend on its words
    gives: Any  # any type that Pydantic can describe
    about: str = ""  # Markdown
    takes: Any = None
    paged_by: type | None = None  # for a list, `gives` is one row, and this is the type of `after`
    filters: type[FilterSet] | None = None
    parameters: Sequence[OpenApiParameter] = ()
    statuses: Sequence[int] = (200,)
    media_types: Sequence[str] = ("application/json",)
    errors: Mapping[int, str] = field(default_factory=dict)  # besides, or in place of, the usual ones
    throttled: bool = True

    def __call__(self, function: Any) -> Any:
        routes = {self.method: self}
        if below := getattr(function, "cls", None):  # another Route has made it a view already
            function, routes = below.function, routes | below.routes
        view: Any = api_view(list(routes))(function)
        view.cls.function, view.cls.routes = function, routes
        return view


def list_response(
    request: Request, rows: QuerySet[M], serialize: Callable[[M], Any], order: str, parts: Sequence[Q] = ()
) -> Response:
    return page_response(request, rows, lambda page: [serialize(row) for row in page], order, parts)


def page_response(
    request: Request,
    rows: QuerySet[M],
    serialize: Callable[[list[M]], list[Any]],
    order: str,
    parts: Sequence[Q] = (),
) -> Response:
    """`serialize` takes the whole page, so that it can fetch what belongs to all its rows at once."""
    page = paginate(request._request, rows, order, parts)
    following = page.next and request.build_absolute_uri(page.next)
    return Response({"results": serialize(page.rows), "next": following})


@login_not_required
@csrf_exempt
def fallback(request: HttpRequest, rest: str) -> HttpResponseBase:
    """Serves a route that lacks its last slash. Clients follow a redirect as a GET and think it worked."""
    if request.path_info.endswith("/"):
        return JsonResponse({"code": "not_found", "detail": "There is no such route."}, status=404)
    request.path_info += "/"
    match = resolve(request.path_info)
    response: HttpResponseBase = match.func(request, *match.args, **match.kwargs)
    return response


class Error(TypedDict):
    code: Annotated[str, Field(description="Stable, for programs.")]
    detail: Annotated[str, Field(description="Why, and the cure, for people.")]


def handle_error(error: Exception, context: dict[str, Any]) -> Response | None:
    """Gives every API error the form of `Error`."""
    if isinstance(error, Refusal):
        mark_refused(context["request"], error)
        return Response(Error(code=error.code, detail=storable(error.detail)), status=error.status)
    response = exception_handler(error, context)
    if response is not None and isinstance(error, APIException):
        code = "invalid" if isinstance(error, ValidationError) else error.default_code
        detail = " ".join(map(str, error.detail)) if isinstance(error.detail, list) else str(error.detail)
        response.data = Error(code=code, detail=storable(detail))
    return response
