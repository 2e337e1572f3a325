import secrets
from collections.abc import Iterable
from typing import Any

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db.models import F
from django.utils import timezone

from accounts import login_throttle, tokens
from accounts.models import Reset, Role, Team, User
from accounts.queries import people
from audit.models import Entry
from audit.people import AGENT, describe_change
from audit.recording import audited, record
from core.errors import Refusal
from core.text import quote, storable
from core.web import live

PROVIDER = "system:single-sign-on"


def generate_password() -> str:
    """About 79 bits, in letters that are hard to misread."""
    groups = ("".join(secrets.choice("abcdefghjkmnpqrstuvwxyz23456789") for _ in range(4)) for _ in range(4))
    return "-".join(groups)


def access_of(user: User) -> dict[str, Any]:
    """What the audit log keeps of a person."""
    roles = [role for role in Role.values if getattr(user, f"is_{role}")]
    access = {"active": user.is_active, "roles": roles, "teams": [team.name for team in user.teams.all()]}
    return access | ({"issuer": user.issuer, "subject": user.subject} if user.subject else {})


def end_sessions(user: User) -> None:
    User.objects.filter(pk=user.pk).update(session_round=F("session_round") + 1)
    user.refresh_from_db(fields=["session_round"])


def _reset(user: User, kind: Reset.Kind, *, actor: str) -> None:
    """Records it against `actor`, and against anyone who lately reset or made `actor`'s account."""
    by = people().filter(username=actor).first()
    user.resets.create(by=by, kind=kind)
    for other in people().filter(username__in=_may_act_as(actor) - {actor, user.username}):
        user.resets.create(by=other, through=by, kind=kind)
    end_sessions(user)
    tokens.revoke_all(user, actor=actor)


def _may_act_as(name: str) -> set[str]:
    """This person, and all who lately created or reset their account, directly or through another."""
    made = Entry.objects.filter(event="user.created", time__gt=timezone.now() - Reset.RECENT)
    resets = Reset.objects.recent().exclude(by=None)
    pairs = [*made.values_list("target", "actor"), *resets.values_list("user__username", "by__username")]
    names = {name}
    while more := {holder for account, holder in pairs if account in names} - names:
        names |= more
    return names


def after_change(user: User, before: dict[str, Any] | None, *, actor: str) -> None:
    """Call it in the transaction that saves a person. It records the change, and ends any lost access."""
    after = access_of(user)
    live.announce("setup")
    if before is None:
        record("user.created", actor=actor, target=user.username, after=after)
    elif after != before:
        detail = describe_change(before, after)
        record("user.changed", actor=actor, target=user.username, before=before, after=after, detail=detail)
        relinked = any(before.get(key) != after.get(key) for key in ("issuer", "subject"))
        if relinked and user.subject and actor not in (PROVIDER, user.username):
            _reset(user, Reset.Kind.LINK, actor=actor)
        elif (relinked and "subject" in before) or not user.roles:
            end_sessions(user)  # permanently: giving access back must not revive a stolen cookie
        if not user.is_active:
            tokens.revoke_all(user, actor=actor)
        live.announce(live.topic_of(user))


def set_active(user: User, active: bool, *, actor: str) -> None:
    with audited():
        user.refresh_from_db()
        before = access_of(user)
        user.is_active = active
        user.save(update_fields=["is_active"])
        after_change(user, before, actor=actor)


def after_password_change(user: User, *, actor: str) -> None:
    """Call it in the transaction that saves a password. Django itself ends the old password's sessions."""
    own = actor == user.username
    detail = "changed their own password" if own else "password reset"
    record("user.password_set", actor=actor, target=user.username, detail=detail)
    if not own:
        _reset(user, Reset.Kind.PASSWORD, actor=actor)
    login_throttle.forget(user.username)
    live.announce(live.topic_of(user))


def set_password(user: User, password: str, *, actor: str) -> None:
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise Refusal("invalid", " ".join(error.messages)) from None
    user.set_password(password)
    with audited():
        user.save(update_fields=["password"])
        after_password_change(user, actor=actor)


def ensure_team(name: str, *, actor: str) -> Team:
    with audited():
        if existing := Team.objects.filter(name__iexact=storable(name).strip()).first():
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
        after_change(user, None, actor=actor)
    return user


def system_user(team: Team | None) -> User:
    """The account for the agent's automatic work: an engineer in this one team, who cannot sign in."""
    name = f"{AGENT}:{team.name}" if team else AGENT
    named = User.objects.filter(username=name)
    if found := named.first():
        return found
    with audited():
        if not named.exists():
            user = User(username=name, is_engineer=True, is_system=True)
            user.set_unusable_password()
            user.save()
            user.teams.set([team] if team else [])
            after_change(user, None, actor=AGENT)
    return named.get()
