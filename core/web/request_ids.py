from django.http import HttpRequest, HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

from core import tracing

HEADER = "X-Request-ID"
_SPAN = "seconder.span"


def id_of(request: object) -> str:
    """Unlike `tracing.request_id`, this still answers once the response has left the middleware."""
    span: tracing.Span | None = getattr(request, "META", {}).get(_SPAN)
    return span.request_id if span else ""


class RequestIds(MiddlewareMixin):
    """Gives each request an id, or keeps the proxy's, and returns it in a header."""

    def process_request(self, request: HttpRequest) -> None:
        request.META[_SPAN] = tracing.begin("request", request.headers.get(HEADER, "").partition(":")[0])

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        span: tracing.Span = request.META[_SPAN]
        # The route's pattern, since a path or a query can hold anything that someone typed.
        if request.resolver_match:
            span.name = f"{request.method} /{request.resolver_match.route}"
        span.facts["status"] = response.status_code
        span.failed = response.status_code >= 500
        response[HEADER] = span.request_id
        tracing.end(span)
        return response
