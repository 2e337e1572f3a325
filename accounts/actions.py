import secrets
from collections.abc import Iterable
from typing import Any

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError

from accounts.models import Role, Team, User
from audit.recording import audited, record
from core.errors import Refusal
from core.text import quote

SYSTEM_USER = "system:agent"


def generate_password() -> str:
    """About 79 bits, in letters that are hard to misread."""
    groups = ("".join(secrets.choice("abcdefghjkmnpqrstuvwxyz23456789") for _ in range(4)) for _ in range(4))
    return "-".join(groups)


def access_of(user: User) -> dict[str, Any]:
    """What the audit log keeps of a person."""
    roles = [role for role in Role.values if getattr(user, f"is_{role}")]
    return {"active": user.is_active, "roles": roles, "teams": [team.name for team in user.teams.all()]}


def ensure_team(name: str, *, actor: str) -> Team:
    with audited():
        if existing := Team.objects.filter(name__iexact=name.strip()).first():
            return existing
        team = Team(name=name.strip())
        try:
            team.full_clean()
        except ValidationError as error:
            raise Refusal("invalid", f"Team {quote(name)}: {' '.join(error.messages)}") from None
        team.save()
        record("team.created", actor=actor, target=team.name)
    return team


def add_user(
    name: str, *, password: str, roles: Iterable[str], teams: Iterable[str] = (), actor: str
) -> User:
    user = User(username=name, **{f"is_{Role(role)}": True for role in roles})
    user.set_password(password)
    with audited():
        try:
            user.full_clean()
            validate_password(password, user)
        except ValidationError as error:
            raise Refusal("invalid", f"Cannot add {quote(name)}: {' '.join(error.messages)}") from None
        user.save()
        user.teams.set([ensure_team(team, actor=actor) for team in teams])
        record("user.created", actor=actor, target=user.username, after=access_of(user))
    return user


def system_user(team: Team | None) -> User:
    """Who the agent is when nobody asked: an engineer in this one team, with no way to sign in."""
    name = f"{SYSTEM_USER}:{team.name}" if team else SYSTEM_USER
    named = User.objects.filter(username=name)
    if found := named.first():
        return found
    with audited():
        if not named.exists():
            user = User(username=name, is_engineer=True, is_system=True)
            user.set_unusable_password()
            user.save()
            user.teams.set([team] if team else [])
            record("user.created", actor=SYSTEM_USER, target=name, after=access_of(user))
    return named.get()
