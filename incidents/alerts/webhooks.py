"""Where monitors post. The view does its own authentication, since a signature covers the body's exact bytes."""

import base64
import logging
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.http import HttpRequest, JsonResponse
from rest_framework.decorators import authentication_classes, permission_classes
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request
from typing_extensions import TypedDict

from accounts.models import Role, Token
from accounts.tokens import BearerAuthentication
from core import pool
from core.errors import Refusal
from core.outages import OUTAGE, explain
from core.web.api import Route
from core.web.bodies import TooLarge
from incidents.alerts import intake
from integrations.alerts import alertmanager, generic, grafana, pagerduty, reports, signatures
from integrations.errors import IntegrationError

logger = logging.getLogger(__name__)

MAX_BODY_BYTES = 32_000_000
MAX_SKIPPED_LISTED = 20
RETRY_AFTER_S = 5
# More at once would store no faster, and would crowd signatures out of the database's one lock.
AT_ONCE = 2
WAIT_S = 20

_slots = threading.BoundedSemaphore(AT_ONCE)


@dataclass(frozen=True)
class Format:
    read: Callable[[Any], reports.Delivery]
    is_signed: Callable[[Mapping[str, str], bytes, str], bool] | None = None


FORMATS = {
    "alertmanager": Format(alertmanager.read),
    "grafana": Format(grafana.read, signatures.grafana),
    "pagerduty": Format(pagerduty.read, signatures.pagerduty),
    "generic": Format(generic.read),
}


class Delivered(TypedDict):
    accepted: int
    skipped: int
    reasons: list[str]


class Unauthenticated(Refusal):
    status = 401


def _token(request: HttpRequest) -> str:
    scheme, _, credentials = request.headers.get("Authorization", "").strip().partition(" ")
    if scheme.lower() != "basic":
        return credentials.strip() if scheme.lower() == "bearer" else ""
    try:
        return base64.b64decode(credentials).decode().partition(":")[2].strip()
    except ValueError:
        return ""


def _sender(request: HttpRequest, source: str, body: bytes) -> Token | None:
    """None for a request that the monitor signed."""
    is_signed = FORMATS[source].is_signed
    if is_signed and any(is_signed(request.headers, body, one) for one in settings.ALERT_SECRETS[source]):
        return None
    try:
        user, token = BearerAuthentication().authenticate_credentials(_token(request))
    except AuthenticationFailed:
        signed = f", or a signature made with SECONDER_{source.upper()}_SECRET" if is_signed else ""
        detail = (
            f"This takes a sender's token (as a bearer token, or basic authentication's password){signed}."
        )
        raise Unauthenticated("not_authenticated", detail) from None
    user.require(Role.SENDER)
    return token


def _accept(request: HttpRequest, source: str) -> JsonResponse:
    body = request.read(MAX_BODY_BYTES + 1)
    if len(body) > MAX_BODY_BYTES:
        raise TooLarge.over(MAX_BODY_BYTES)
    token = _sender(request, source, body)
    actor = token.user.username if token else f"system:{source}"
    pool.release()
    if not _slots.acquire(timeout=WAIT_S):
        raise TimeoutError("too many deliveries are waiting")
    try:
        delivery = FORMATS[source].read(reports.decode(body))
        intake.store(delivery, source=source, actor=actor, token=token)
    except IntegrationError as error:
        raise Refusal("invalid", str(error)) from None
    finally:
        _slots.release()
    if skipped := delivery.skipped:  # monitors show nobody the body of a 200
        logger.warning("Skipped %d of the alerts from %s. %s", len(skipped), actor, skipped[0])
    # Only what follows from the body itself, so that a sender learns nothing of services or incidents.
    return JsonResponse(
        Delivered(accepted=delivery.accepted, skipped=len(skipped), reasons=skipped[:MAX_SKIPPED_LISTED])
    )


def _error(status: int, code: str, detail: str, headers: Mapping[str, str]) -> JsonResponse:
    return JsonResponse({"code": code, "detail": detail}, status=status, headers=headers)


@Route(
    "POST",
    "Post {last_segment} alerts",
    Delivered,
    "The body is the monitor's own, as `docs/alerts.md` describes. That page also covers signatures and basic "
    "authentication, which this takes in place of a sender's bearer token.",
    takes=Any,
    throttled=False,
)
@authentication_classes([])
@permission_classes([])
def receive(request: Request, source: str) -> JsonResponse:
    try:
        return _accept(request._request, source)
    except Unauthenticated as refusal:
        return _error(refusal.status, refusal.code, refusal.detail, {"WWW-Authenticate": "Bearer"})
    except (*OUTAGE, TimeoutError) as error:
        # Senders try again after a 5xx, and give up after any 4xx, 429 included.
        logger.warning("Alerts from %s could not be stored: %s", source, error)
        detail = (
            "Seconder is busy, or its database is full or away. Send this again: nothing is stored twice."
        )
        return _error(503, explain(error).code, detail, {"Retry-After": str(RETRY_AFTER_S)})
