"""API tokens."""

import hashlib
import secrets

from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from accounts.models import Token, User
from audit.recording import audited, record
from core.errors import Forbidden

PREFIX = "sdr_"  # lets masking, ours and others', recognise one


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def issue(user: User, *, actor: str) -> str:
    if user.is_system:
        raise Forbidden("forbidden", f"{user} is the agent itself, and cannot have a token.")
    token = PREFIX + secrets.token_urlsafe(32)
    with audited():
        stored = Token.objects.create(user=user, hash=_hash(token))
        record("token.created", actor=actor, target=user.username, number=stored.pk)
    return token


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        token = Token.objects.select_related("user").filter(hash=_hash(key), user__is_active=True).first()
        if token is None:
            raise AuthenticationFailed("This token is not valid. `seconder token NAME` prints a new one.")
        return token.user, token
