"""The OpenID Connect client. Authlib checks state, nonce, issuer, audience, expiry and signature."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.django_client import DjangoIntegration, DjangoOAuth2App
from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from joserfc.errors import JoseError
from requests import RequestException

from core.errors import Forbidden, NotFound, Refusal
from core.text import quote, shorten, storable

logger = logging.getLogger(__name__)

TIMEOUT_S = 5
MAX_CLAIM = 255
# What Authlib lets escape when it reads a malformed reply.
_MALFORMED_REPLY = (ValueError, TypeError, LookupError, AttributeError, RuntimeError)
_pending = DjangoIntegration("sso")  # keeps each sign-in that has begun in its browser's session


class ProviderDown(Refusal):
    status = 503


@dataclass(frozen=True)
class Identity:
    """What the provider says of a person."""

    issuer: str
    subject: str
    name: str
    email: str
    groups: list[str]


def _client_authentication(offered: list[str]) -> str:
    """Discovery lists the provider's methods, not this client's. A client has Basic unless registered otherwise."""
    if not settings.OIDC_CLIENT_SECRET:
        return "none"
    if settings.OIDC_CLIENT_AUTH != "auto":
        return str(settings.OIDC_CLIENT_AUTH)
    only_post = "client_secret_post" in offered and "client_secret_basic" not in offered
    return "client_secret_post" if only_post else "client_secret_basic"


@contextmanager
def _provider() -> Iterator[DjangoOAuth2App]:
    """Discovered afresh each time, so that new keys work at once and an outage shows before the redirect."""
    scopes = dict.fromkeys(["openid", *settings.OIDC_SCOPES.replace(",", " ").split()])
    client = DjangoOAuth2App(
        _pending,
        client_id=settings.OIDC_CLIENT_ID,
        client_secret=settings.OIDC_CLIENT_SECRET or None,
        server_metadata_url=f"{settings.OIDC_ISSUER}/.well-known/openid-configuration",
        client_kwargs={
            "scope": " ".join(scopes),
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_S,
        },
    )
    try:
        methods = client.load_server_metadata().get("token_endpoint_auth_methods_supported") or []
        client.client_kwargs["token_endpoint_auth_method"] = _client_authentication(methods)
        yield client
    except RequestException as error:
        logger.warning("The single sign-on provider is not answering: %s", error)
        detail = "The sign-on provider is not answering. Try again soon, or use a password if you have one."
        raise ProviderDown("provider_down", detail) from None
    except (AuthlibBaseError, JoseError, *_MALFORMED_REPLY) as error:
        logger.warning("The single sign-on provider's reply was refused: %r", error)
        if getattr(error, "error", None) in ("invalid_client", "unauthorized_client"):
            detail = (
                "The sign-on provider does not accept Seconder's credentials. An admin should check "
                "SECONDER_OIDC_CLIENT_ID, SECONDER_OIDC_CLIENT_SECRET and SECONDER_OIDC_CLIENT_AUTH. "
                "Passwords still work."
            )
            raise Forbidden("client_refused", detail) from None
        detail = "The sign-on provider's reply could not be trusted. Seconder's log says why. Passwords still work."
        raise Forbidden("provider_reply", detail) from None


def check() -> str:
    """For `seconder doctor`. Only a sign-in can test the client's secret and the groups."""
    try:
        with _provider() as client:
            # Each of these raises if the provider does not publish what a sign-in needs.
            named, _ = client.server_metadata["issuer"], client.server_metadata["token_endpoint"]
            client.create_authorization_url()
            client.fetch_jwk_set()
    except Refusal as refusal:
        cause = shorten(repr(refusal.__context__), 300)
        raise Refusal(refusal.code, f"It cannot be used: {cause}. Check SECONDER_OIDC_ISSUER.") from None
    back = (settings.SECONDER_URL or "SECONDER_URL") + reverse("sso_callback")
    return f"{named} publishes its endpoints and keys. It must know the redirect address {back}."


def require_configured() -> None:
    if not settings.OIDC_ISSUER:
        raise NotFound("Single sign-on is not set up.")


def begin(request: HttpRequest, next_url: str) -> str:
    """Where to send the browser."""
    path = reverse("sso_callback")
    back = settings.SECONDER_URL + path if settings.SECONDER_URL else request.build_absolute_uri(path)
    with _provider() as client:
        begun = client.create_authorization_url(back)
        client.save_authorize_data(request, redirect_uri=back, following=next_url, **begun)
    return str(begun["url"])


def next_url_of(request: HttpRequest) -> str | None:
    """The page that the returning person wanted; None unless this very browser began the sign-in."""
    begun = _pending.get_state_data(request.session, request.GET.get("state"))
    return begun["following"] if begun else None


def finish(request: HttpRequest) -> Identity:
    if next_url_of(request) is None:
        raise Forbidden(
            "stale_sign_in", "That sign-in is out of date, or began in another browser. Start again."
        )
    if error := request.GET.get("error"):
        raise Forbidden("provider_refused", f"The sign-on provider did not sign you in: {quote(error)}.")
    with _provider() as client:
        token = client.authorize_access_token(request)
        if "id_token" not in token:
            raise ValueError("It holds no ID token.")
        claims = dict(token["userinfo"])
        wanted = (settings.OIDC_GROUPS_CLAIM, settings.OIDC_USERNAME_CLAIM, "email")
        incomplete = any(_claim(claims, name) is None for name in wanted)
        if incomplete and "userinfo_endpoint" in client.server_metadata:
            claims = {**client.userinfo(token=token), **claims}
        return _identity(claims)


def _claim(claims: Mapping[str, Any], name: str) -> Any:
    """A name may hold dots, as a URL does, or lead inside, as in `realm_access.roles`."""
    if name in claims:
        return claims[name]
    outer, _, inner = name.partition(".")
    return _claim(claims[outer], inner) if isinstance(claims.get(outer), Mapping) else None


def _text(value: Any) -> str:
    return value if isinstance(value, str) and len(value) <= MAX_CLAIM and storable(value) == value else ""


def _identity(claims: Mapping[str, Any]) -> Identity:
    if not _text(claims["sub"]):
        raise ValueError(f"Its subject is not text of 1 to {MAX_CLAIM} characters.")
    groups = _claim(claims, settings.OIDC_GROUPS_CLAIM)
    if groups is None and settings.OIDC_GROUPS_CLAIM in claims.get("_claim_names", ()):
        detail = (
            "You are in more groups than the provider will list. Have it send only those that Seconder uses."
        )
        raise Forbidden("too_many_groups", detail)
    listed = groups if isinstance(groups, list | dict) else [groups]
    return Identity(
        issuer=settings.OIDC_ISSUER,
        subject=claims["sub"],
        name=_text(_claim(claims, settings.OIDC_USERNAME_CLAIM)),
        email=_text(claims.get("email")),
        groups=[group for group in listed if isinstance(group, str)],
    )
