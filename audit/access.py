"""Notices sign-ins, and requests that were turned down."""

import ipaddress
import logging
import re
from typing import Any

from django.contrib.auth import get_user_model
from django.contrib.auth.base_user import AbstractBaseUser
from django.db import Error
from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin

from audit import attempts, story
from audit.recording import ANONYMOUS
from core.errors import Forbidden, Refusal
from core.text import shorten, storable
from core.web.pages import refusal_of
from masking import mask_personal, mask_secrets

logger = logging.getLogger(__name__)

MAX_DETAIL = 500
NO_SUCH_USER = "(no such user)"
_RECORDED = "seconder.refusal_recorded"
_PROPOSAL_PATH = re.compile(r"/(?:approvals|api/v1/proposals)/([0-9]{1,18})(?:/|$)")


def _address(request: HttpRequest | None) -> str:
    """Behind a proxy it comes from a header, which may hold anything."""
    try:
        given = request.META.get("REMOTE_ADDR", "") if request else ""
        return str(ipaddress.ip_address(given.partition("%")[0]))
    except ValueError:
        return attempts.NO_ADDRESS


def signed_in(request: HttpRequest, user: AbstractBaseUser, **signal: Any) -> None:
    name = user.get_username()
    attempts.note("access.signed_in", actor=name, kind="", target=name, address=_address(request))


def signed_out(request: HttpRequest, user: AbstractBaseUser | None, **signal: Any) -> None:
    if user:
        name = user.get_username()
        attempts.note("access.signed_out", actor=name, kind="", target=name, address=_address(request))


def sign_in_failed(credentials: dict[str, Any], request: HttpRequest | None = None, **signal: Any) -> None:
    # People type their password into the name field, so only a real user's name is kept.
    typed = storable(str(credentials.get("username", "")))
    known = get_user_model().objects.filter(username__iexact=typed).values_list("username", flat=True)
    name = known.first() or NO_SUCH_USER
    attempts.note("access.sign_in_failed", actor=ANONYMOUS, kind=name, target=name, address=_address(request))


def mark_recorded(request: HttpRequest) -> None:
    """For a view whose refusal has an entry already."""
    request.META[_RECORDED] = True


class RecordRefusals(MiddlewareMixin):
    """Runs after the view's transaction has rolled back, so that the trace stays."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        refusal = refusal_of(request) or _unmarked(request, response)
        if refusal and refusal.status < 500 and _RECORDED not in request.META:
            try:
                _note(request, refusal)
            except Error:
                logger.exception("A refused request could not be recorded")
        return response


def _person(request: HttpRequest) -> str:
    return request.user.get_username() if hasattr(request, "user") else ""


def _unmarked(request: HttpRequest, response: HttpResponseBase) -> Refusal | None:
    if response.status_code in (401, 403):
        return Forbidden("forbidden", "")
    # Django's admin turns people away by sending them to its sign-in page.
    if response.get("Location", "").startswith(reverse("admin:login")) and _person(request):
        return Forbidden("forbidden", "Managing people takes the admin role.")
    return None


def _note(request: HttpRequest, refusal: Refusal) -> None:
    denied = refusal.status in (401, 403)
    if not denied and request.method in ("GET", "HEAD", "OPTIONS"):
        return
    about: dict[str, Any]
    if person := _person(request):
        about = {
            "target": _kept(request.path),
            "request": _kept(f"{request.method} {request.path}"),
            "detail": _kept(refusal.detail),
            **_proposal(request.path_info),
        }
    elif denied:  # the route's pattern, so that a stranger's own words never enter the log
        about = {"target": f"/{request.resolver_match.route}" if request.resolver_match else "(no route)"}
    else:
        return
    attempts.note(
        "access.denied" if denied else "access.refused",
        actor=person or ANONYMOUS,
        kind=refusal.code,
        address=_address(request),
        code=refusal.code,
        **about,
    )


def _kept(text: str) -> str:
    return shorten(mask_personal(mask_secrets(storable(text))), MAX_DETAIL)


def _proposal(path: str) -> dict[str, Any]:
    """Files a refused decision with the rest of its proposal's story."""
    named = _PROPOSAL_PATH.match(path)
    created = named and story.first_entry(int(named[1]))
    return story.columns_of(created) if created else {}
