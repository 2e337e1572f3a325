from collections.abc import Callable
from dataclasses import dataclass

from django.http import HttpRequest, HttpResponseBase

from core import tracing

HEADER = "X-Request-ID"
_KEY = "seconder.request_id"


def id_of(request: object) -> str:
    """Unlike `tracing.request_id`, this still answers once the response has left the middleware."""
    return str(getattr(request, "META", {}).get(_KEY, ""))


@dataclass(eq=False)
class RequestIds:
    """Gives each request an id, or keeps the proxy's, and returns it in a header."""

    get_response: Callable[[HttpRequest], HttpResponseBase]

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        with tracing.span(request.headers.get(HEADER, "").partition(":")[0], name="request") as attributes:
            request.META[_KEY] = tracing.request_id()
            response = self.get_response(request)
            response[HEADER] = tracing.request_id()
            # The route's pattern, since a path or a query can hold anything that someone typed.
            if request.resolver_match:
                attributes["name"] = f"{request.method} /{request.resolver_match.route}"
            attributes["status"] = response.status_code
            if response.status_code >= 500:
                tracing.fail()
        return response
