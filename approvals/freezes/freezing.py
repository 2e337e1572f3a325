"""The write freeze. Any approver or admin may set one; an admin, or whoever set it, lifts it."""

from accounts.models import Role, User
from approvals import execution, queries
from approvals.models import Freeze
from audit import rationales
from audit.recording import audited, record
from core.errors import Conflict, Forbidden, NotFound
from core.text import storable
from core.web import live
from incidents import queries as services
from incidents.models import Service
from masking import mask_secrets


def may_freeze(user: User) -> bool:
    return bool({Role.APPROVER, Role.ADMIN} & set(user.roles))


def may_lift(user: User, freeze: Freeze) -> bool:
    return Role.ADMIN in user.roles or (may_freeze(user) and freeze.set_by == user.username)


def freeze(*, user: User, service: str | None, reason: str) -> Freeze:
    """With no service, everything."""
    user.require(Role.APPROVER, Role.ADMIN)
    return impose(services.service(user, service) if service else None, reason, actor=user.username)


def lift(pk: int, *, user: User) -> Freeze:
    with audited():
        found = queries.freezes(user).filter(pk=pk).first()
        if found is None:
            raise NotFound(f"There is no freeze #{pk}. It may have been lifted already.")
        if not may_lift(user, found):
            raise Forbidden("forbidden", "Only an admin, or the approver who set it, lifts a freeze.")
        remove(found, actor=user.username)
    return found


def is_repeat(*, user: User, service: str | None, reason: str) -> bool:
    """Whether this person has set this very freeze, as by pressing the button twice."""
    theirs = Freeze.objects.filter(set_by=user.username, service__name=storable(service or "") or None)
    return theirs.filter(reason=_for_the_banner(reason)).exists()


def _for_the_banner(reason: str) -> str:
    """Keeps a number to call. The audit log masks that in its own copy."""
    rationales.clean(reason)
    return mask_secrets(storable(reason).replace("\r\n", "\n").strip())


def impose(service: Service | None, reason: str, *, actor: str) -> Freeze:
    """Also ends whatever is signed and has not begun, so that lifting the freeze starts nothing."""
    reason = _for_the_banner(reason)
    with audited():
        if existing := Freeze.objects.filter(service=service).first():
            raise Conflict("frozen", f"{existing} already, by {existing.set_by}.")
        made = Freeze.objects.create(service=service, reason=reason, set_by=actor)
        _record("freeze.set", made, actor)
        execution.cancel_unstartable(actor)
    return made


def remove(found: Freeze, *, actor: str) -> None:
    with audited():
        Freeze.objects.filter(pk=found.pk).delete()
        _record("freeze.lifted", found, actor)


def _record(event: str, about: Freeze, actor: str) -> None:
    name = about.service.name if about.service else ""
    record(
        event,
        actor=actor,
        target=name or "all writes",
        service=name,
        reason=about.reason,
        set_by=about.set_by,
    )
    live.announce(live.BANNERS, "proposals")
