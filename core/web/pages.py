"""How pages show what went wrong."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from django.conf import settings
from django.core.exceptions import BadRequest, SuspiciousOperation
from django.forms import BaseForm
from django.http import (
    HttpRequest,
    HttpResponse,
    HttpResponseNotAllowed,
    JsonResponse,
    QueryDict,
    UnreadablePostError,
)
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django.views.decorators.http import require_safe

from core import outages, tracing
from core.errors import Refusal
from core.text import storable

logger = logging.getLogger(__name__)

TITLES = {
    "signed_out": "Sign in again",
    "csrf": "Out of date",
    "forbidden": "Not allowed",
    "not_found": "Not found",
    "too_large": "Too large",
    "server_error": "Something broke",
    "unavailable": "Not available just now",
    "disk_full": "The disk is full",
    "read_only": "Nothing can be stored",
}
# Named one by one, so that an error page can never repeat a password.
PROSE_FIELDS = ("title", "text", "summary", "reason", "rationale")
_REFUSAL = "seconder.refusal"
_request: ContextVar[HttpRequest] = ContextVar("request")  # a form does not know its request


def posted(request: HttpRequest) -> QueryDict | None:
    """What to bind a form to."""
    return request.POST if request.method == "POST" else None


def mark_refused(request: HttpRequest, refusal: Refusal) -> None:
    """Lets the audit log see a refusal that a view has already turned into a page."""
    request.META[_REFUSAL] = refusal


def refusal_of(request: HttpRequest) -> Refusal | None:
    return request.META.get(_REFUSAL)


@contextmanager
def refusal_on(form: BaseForm) -> Iterator[None]:
    """Shows a refusal on the form, which keeps what was typed."""
    try:
        yield
    except Refusal as refusal:
        mark_refused(_request.get(), refusal)
        form.add_error(None, refusal.detail)


def _typed_prose(request: HttpRequest) -> str:
    """The prose that was posted, unless another site posted it: our page must not show its words."""
    ours = [None, f"{request.scheme}://{request.headers.get('Host')}", *settings.CSRF_TRUSTED_ORIGINS]
    if request.headers.get("Origin") in ours and request.content_type == "application/x-www-form-urlencoded":
        with suppress(SuspiciousOperation, BadRequest, UnreadablePostError):
            return storable("\n\n".join(filter(None, map(request.POST.get, PROSE_FIELDS))))
    return ""


def error_page(request: HttpRequest, status: int, code: str, detail: str) -> HttpResponse:
    """JSON for the API and for htmx, whose page shows `detail` in a banner; otherwise a page."""
    if request.path.startswith("/api/") or request.headers.get("HX-Request"):
        return JsonResponse({"code": code, "detail": detail}, status=status)
    context = {
        "status": status,
        "title": TITLES.get(code, "That could not be done"),
        "detail": detail,
        "typed": _typed_prose(request),
        "came_from": request.headers.get("Referer", "/"),
        "request_id": tracing.request_id() if status == 500 else "",
    }
    # Showing who is signed in needs the database, which may be what broke.
    page = render_to_string("error.html", context, request if status < 500 else None)
    return HttpResponse(page, status=status, headers={"Cache-Control": "no-store"})


class RefusalPages(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> None:
        _request.set(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, Refusal):
            mark_refused(request, error)
            return error_page(request, error.status, error.code, error.detail)
        if isinstance(error, outages.OUTAGE):
            logger.warning("The database failed: %s", " ".join(str(error).split()))
            return _outage_page(request, error)
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if isinstance(response, HttpResponseNotAllowed):  # Django's own is a blank page
            allowed = response["Allow"]
            response = error_page(request, 405, "method_not_allowed", f"This address takes only {allowed}.")
            response["Allow"] = allowed
        return response


def _outage_page(request: HttpRequest, error: BaseException) -> HttpResponse:
    refusal = outages.explain(error)
    response = error_page(request, refusal.status, refusal.code, refusal.detail)
    response["Retry-After"] = "5"
    return response


@require_safe
def stale_banner(request: HttpRequest) -> HttpResponse:
    return render(request, "parts/stale.html")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    detail = "This form is out of date, so nothing was changed. Go back, reload the page and send it again."
    return error_page(request, 403, "csrf", detail)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    detail = "The request was too large, malformed, or sent to an address other than SECONDER_URL."
    return error_page(request, 400, "bad_request", detail)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 403, "forbidden", "Your roles do not allow this. An admin can change them.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 404, "not_found", "There is no such page.")


def server_error(request: HttpRequest) -> HttpResponse:
    error = sys.exception()
    if isinstance(error, outages.OUTAGE):  # raised outside a view, as in checking a sign-in
        return _outage_page(request, error)
    return error_page(request, 500, "server_error", "Something broke in Seconder. Its log has the details.")
