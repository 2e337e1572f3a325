"""Gives each identity one account, and keeps its roles and teams as the provider's groups say.

An identity is an issuer and a subject. A name or an email address never opens an account; it can only hold back
a new one, since a person with two accounts could second their own proposal.
"""

import logging
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError

from accounts.actions import PROVIDER, access_of, after_change, ensure_team
from accounts.models import Role, User
from accounts.queries import people
from accounts.sso import config
from accounts.sso.provider import Identity
from audit.recording import audited
from core.errors import Conflict, Forbidden, Refusal, listing

logger = logging.getLogger(__name__)


def roles_of(identity: Identity) -> list[str]:
    given = {role for group, role in config.roles() if group in identity.groups}
    return [role for role in Role.values if role in given]


def teams_of(identity: Identity) -> list[str] | None:
    """None where admins set teams, and not the provider."""
    mapped = config.teams()
    return sorted({team for group, team in mapped if group in identity.groups}) if mapped else None


def account_of(identity: Identity) -> User | None:
    return people().filter(issuer=identity.issuer, subject=identity.subject).first()


def _apply(user: User, identity: Identity, before: dict[str, Any] | None) -> User:
    user.issuer, user.subject, user.email = identity.issuer, identity.subject, identity.email
    roles = roles_of(identity)
    for role in Role.values:
        setattr(user, f"is_{role}", role in roles)
    user.save()
    if (teams := teams_of(identity)) is not None:
        user.teams.set({ensure_team(team, actor=PROVIDER) for team in teams})
    after_change(user, before, actor=PROVIDER)
    return user


def admit(identity: Identity) -> User | None:
    """Their account, brought up to date. None for someone who has a role but no linked account yet."""
    with audited():
        if user := account_of(identity):
            _apply(user, identity, access_of(user))
    # After the commit: the loss of a role must last, though the sign-in fails.
    if user and not user.is_active:
        raise Forbidden("disabled", f"The account {user} is disabled. An admin can enable it.")
    if not roles_of(identity):
        claim, groups = settings.OIDC_GROUPS_CLAIM, listing(map(repr, identity.groups))
        logger.warning(
            "Subject %r has no role. The claim %r gave these groups: %s", identity.subject, claim, groups
        )
        raise Forbidden(
            "no_role", "None of your groups gives a role in Seconder. Ask an admin to add you to one."
        )
    return user


def _normalized(*names: str) -> set[str]:
    """`Ada.L@example.com` and `ada_l` both give `adal`."""
    return {"".join(filter(str.isalnum, name.partition("@")[0].casefold())) for name in names} - {""}


def name_for(identity: Identity) -> str:
    """The name of a new account, or a refusal where there may be none."""
    alike = _normalized(identity.name, identity.email)
    if any(alike & _normalized(*names) for names in people().values_list("username", "email")):
        raise Conflict("name_taken", "An account with a name or email address like yours is already here.")
    for name in (identity.name, identity.email):
        with suppress(ValidationError):
            return str(User._meta.get_field("username").clean(name, None))
    raise Refusal("invalid", "The provider gave no name made of letters a to z, digits and @ . + _ -")


def create(identity: Identity) -> User:
    with audited():
        if user := account_of(identity):  # a second click
            return user
        user = User(username=name_for(identity))
        user.set_unusable_password()
        return _apply(user, identity, None)


def link(identity: Identity, user: User) -> User:
    """For someone who has just given both proofs: the provider's, and this account's password."""
    with audited():
        user.refresh_from_db()
        if (own := account_of(identity)) and own != user:
            raise Conflict("linked", f"You already have the account {own}.")
        if user.issuer == identity.issuer and user.subject != identity.subject:
            raise Conflict(
                "linked", f"{user} is linked to someone else at the provider. An admin can change that."
            )
        return _apply(user, identity, access_of(user))
