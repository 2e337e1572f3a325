"""Limits wrong passwords, in the database so that every web process counts together.

No limit is on a name alone, or a stranger could use it up and lock its owner out. A browser that has signed in
before has an allowance that strangers cannot touch, and any other has that of its address.
"""

import ipaddress
import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone
from django.utils.crypto import salted_hmac

from accounts.models import LoginAttempt
from audit.recording import audited
from core.errors import Refusal
from core.text import storable

WINDOW = timedelta(minutes=10)
FROM_KNOWN_BROWSERS = 10  # for one name
FROM_AN_ADDRESS = 5  # for one name
FROM_AN_ADDRESS_IN_ALL = 30
# Once a name has had this many wrong passwords from all addresses, each address gets fewer.
UNDER_ATTACK_AFTER = 25
FROM_AN_ADDRESS_UNDER_ATTACK = 2
KNOWN_FOR = timedelta(days=365)
IPV6_PREFIX = 56  # what one subscriber is commonly given


class TooManyAttempts(Refusal):
    status = 429

    def __init__(self, until: datetime) -> None:
        self.wait_s = max(1, math.ceil((until - timezone.now()).total_seconds()))
        super().__init__(
            "too_many_attempts",
            f"Too many wrong passwords. Try again in {math.ceil(self.wait_s / 60)} min, "
            "or from a browser where you have signed in before.",
        )


def _hashed(name: str) -> str:
    # Stored attempts and browsers' cookies depend on this salt.
    return salted_hmac("guesses", storable(name), algorithm="sha256").hexdigest()


def _cookie(hashed: str) -> str:
    return f"seconder_known_{hashed[:8]}"


def _network(request: HttpRequest) -> str:
    """The client's address. The web server has already put a trusted proxy's X-Forwarded-For here."""
    try:
        address = ipaddress.ip_address(request.META.get("REMOTE_ADDR", ""))
    except ValueError:
        return "unknown"
    if isinstance(address, ipaddress.IPv4Address):
        return str(address)
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), IPV6_PREFIX), strict=False))


def _blocked_until(attempts: QuerySet[LoginAttempt], allowance: int) -> list[datetime]:
    """When another attempt will be allowed. Empty if one is allowed now."""
    return [attempt.made_at + WINDOW for attempt in attempts.order_by("-made_at")[allowance - 1 : allowance]]


def _source_to_count(request: HttpRequest, hashed: str) -> str:
    for_name = LoginAttempt.objects.filter(name=hashed)
    known = request.get_signed_cookie(_cookie(hashed), None, salt=hashed, max_age=KNOWN_FOR)
    if known and not _blocked_until(for_name.filter(source="known"), FROM_KNOWN_BROWSERS):
        return "known"
    network = _network(request)
    allowance = FROM_AN_ADDRESS if for_name.count() < UNDER_ATTACK_AFTER else FROM_AN_ADDRESS_UNDER_ATTACK
    if waits := [
        *_blocked_until(for_name.filter(source=network), allowance),
        *_blocked_until(LoginAttempt.objects.filter(source=network), FROM_AN_ADDRESS_IN_ALL),
    ]:
        raise TooManyAttempts(max(waits))
    return network


@contextmanager
def counted(request: HttpRequest, name: str) -> Iterator[None]:
    """Wraps the check of a password, which raises if it is wrong.

    The attempt is counted first and taken back if right, so that many at once cannot pass the limit together.
    One that is refused is not counted, so that trying again never lengthens the wait.
    """
    hashed, now = _hashed(name), timezone.now()
    with audited():  # for its lock
        LoginAttempt.objects.filter(made_at__lte=now - WINDOW).delete()
        source = _source_to_count(request, hashed)
        attempt = LoginAttempt.objects.create(name=hashed, source=source, made_at=now)
    yield
    attempt.delete()


def forget(name: str) -> None:
    LoginAttempt.objects.filter(name=_hashed(name)).delete()


def remember_browser(response: HttpResponseBase, name: str) -> None:
    hashed = _hashed(name)
    response.set_signed_cookie(
        _cookie(hashed),
        "known",
        salt=hashed,
        max_age=KNOWN_FOR,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
