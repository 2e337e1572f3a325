"""API tokens."""

import hashlib
import logging
import secrets
from datetime import timedelta

from django.db import Error
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from accounts.models import Role, Token, User
from accounts.queries import people
from audit.recording import ANONYMOUS, audited, record
from core.errors import Conflict, Forbidden, NotFound, Refusal
from core.text import quote, storable

logger = logging.getLogger(__name__)

PREFIX = "sdr_"  # lets masking, ours and others', recognise one
USUAL_DAYS = 90
MAX_DAYS = 365
MAX_LABEL = 100
DOUBLE_TAP = timedelta(seconds=30)
RECORD_USE_EVERY = timedelta(minutes=5)
WARN_AHEAD = timedelta(days=14)
WARN_OF_REFUSALS_FOR = timedelta(days=7)


def _hash(token: str) -> str:
    return hashlib.sha256(storable(token).encode()).hexdigest()


def _active() -> QuerySet[Token]:
    return Token.objects.filter(revoked_at=None).exclude(expires_at__lte=timezone.now())


def managed_by(user: User) -> QuerySet[Token]:
    tokens = Token.objects.select_related("user", "minted_by")
    return tokens if user.is_staff else tokens.filter(user=user)


def issue(user: User, *, label: str = "", days: int | None = None, actor: str, seed: str = "") -> str:
    """Without `days`, a sender's token never expires: Alertmanager does not retry a refusal, and tells nobody.

    A request repeated at once with the same secret `seed` gets the same token: a browser shows only the last reply.
    """
    label = " ".join(storable(label).split())
    if user.is_system:
        raise Forbidden("forbidden", f"{user} is the agent itself, and cannot have a token.")
    if days is not None and not 1 <= days <= MAX_DAYS:
        raise Refusal("invalid", f"A token lasts from 1 to {MAX_DAYS} days.")
    if len(label) > MAX_LABEL or not label.isprintable():
        raise Refusal("invalid", f"A label has at most {MAX_LABEL} characters, all of them visible.")
    token = PREFIX + secrets.token_urlsafe(32)
    with audited():
        user = User.objects.get(pk=user.pk)  # as they are now, under the lock that disabling takes
        if not user.is_active:
            raise Forbidden("forbidden", f"{user} is disabled, and cannot have a token.")
        minter = people().filter(username=actor).exclude(pk=user.pk).first()
        if minter and not user.only_sends:
            raise Forbidden("forbidden", f"{user} is not only a sender, so nobody else may make their token.")
        if seed:
            request = repr([seed, user.pk, label, days])
            derived = PREFIX + salted_hmac(__name__, request, algorithm="sha256").hexdigest()
            earlier = Token.objects.filter(hash=_hash(derived)).first()
            if earlier is None:
                token = derived
            elif earlier.state == "active" and earlier.created_at > timezone.now() - DOUBLE_TAP:
                return derived
        if label and _active().filter(user=user, label=label).exists():
            raise Conflict(
                "taken", f"{user} has a working token labelled {quote(label)}. Choose another label."
            )
        endless = days is None and user.only_sends
        end = None if endless else timezone.now() + timedelta(days=days or USUAL_DAYS)
        stored = user.tokens.create(
            hash=_hash(token), label=label, expires_at=end, minted_by=minter, only_sends=user.only_sends
        )
        record("token.created", actor=actor, target=str(user), number=stored.pk, label=label, expires_at=end)
    return token


def revoke(among: QuerySet[Token], number: int, *, actor: str) -> Token:
    with audited():
        token = among.filter(pk=number).first()
        if token is None:
            raise NotFound(f"There is no token {number}.")
        if not token.revoked_at:
            token.revoked_at = timezone.now()
            token.save(update_fields=["revoked_at"])
            record("token.revoked", actor=actor, target=str(token.user), number=token.pk, label=token.label)
    return token


def revoke_all(user: User, *, actor: str) -> None:
    for token in _active().filter(user=user):
        revoke(user.tokens.all(), token.pk, actor=actor)


def needing_attention(user: User) -> list[Token]:
    """Tokens in use that expire soon or have expired. Every reader sees a sender's, since alerts need it."""
    now = timezone.now()
    concerned = Q(user=user) | Q(user__is_sender=True) if user.may_read else Q(user=user)
    ending = (Token.objects.all() if user.is_staff else Token.objects.filter(concerned)).filter(
        revoked_at=None, expires_at__lte=now + WARN_AHEAD, presented_at__isnull=False
    )
    tokens = ending.exclude(expires_at__lte=now, presented_at__lt=now - WARN_OF_REFUSALS_FOR)
    return [
        token
        for token in tokens.select_related("user").order_by("expires_at")
        if token.state == "active" or token.is_being_refused
    ]


def _record_use(token: Token) -> None:
    now = timezone.now()
    first_refusal = token.state != "active" and not token.is_being_refused
    if not first_refusal and token.presented_at and token.presented_at > now - RECORD_USE_EVERY:
        return
    try:
        with audited():
            unchanged = Token.objects.filter(pk=token.pk, presented_at=token.presented_at)
            if unchanged.update(presented_at=now) and first_refusal:
                record(
                    "token.refused", actor=ANONYMOUS, target=str(token.user), number=token.pk, why=token.state
                )
    except Error as error:  # with a full disk, reading must still work
        logger.warning("The use of %s could not be noted: %s", token, error)


def _bearer(token: Token) -> User:
    """The owner, with only the roles that the token carries. Never to be saved."""
    if token.only_sends:
        token.user.by_senders_token = token.user.may_read
        for role in set(Role) - {Role.SENDER}:
            setattr(token.user, f"is_{role}", False)
    return token.user


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        token = Token.objects.select_related("user").filter(hash=_hash(key)).first()
        if token:
            _record_use(token)
        if token is None or not token.user.is_active:
            problem = "is not valid"
        elif token.revoked_at:
            problem = f"was revoked on {token.revoked_at:%Y-%m-%d}"
        elif token.state == "expired":
            problem = f"expired on {token.expires_at:%Y-%m-%d}"
        else:
            return _bearer(token), token
        raise AuthenticationFailed(
            f"This token {problem}. Make a new one on your account page, or with `seconder token NAME`."
        )
