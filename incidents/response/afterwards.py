"""Status updates, follow-ups and the postmortem. Whoever may see the incident reads them."""

from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import Role, User
from audit.recording import audited
from core.errors import NotFound, Refusal, listing
from core.text import digest, storable
from incidents import actions, queries, readers
from incidents.models import Incident
from incidents.response import notifying
from incidents.response.assigning import engineer_named
from incidents.response.models import MAX_FOLLOW_UP, MAX_POSTMORTEM, MAX_UPDATE, FollowUp, Postmortem, Update
from masking import mask_personal, mask_secrets
from notifications.subjects import queue


def updates(incident: Incident) -> QuerySet[Update]:
    """Newest first, with those of the incidents merged into it."""
    return Update.objects.filter(incident__in=incident.with_merged()).select_related("author")


def follow_ups(user: User, incident: Incident | None = None) -> QuerySet[FollowUp]:
    found = FollowUp.objects.filter(queries.visible_to(user, "incident__service__"))
    found = found.filter(incident__in=incident.with_merged()) if incident else found
    return found.select_related("incident", "author", "owner")


def _clean(text: str, what: str, limit: int, *, user: User, incident: Incident) -> str:
    user.require(Role.ENGINEER)
    text = storable(text).replace("\r\n", "\n").strip()
    if not text:
        raise Refusal("invalid", f"Type the {what} first.")
    if len(text) > limit:
        raise Refusal("invalid", f"The {what} can have {limit:,} characters, not {len(text):,}.")
    if named := readers.given_away(user, incident.service, text):
        raise Refusal(
            "restricted",
            f"Not everyone who reads {incident} may know of {listing(sorted(named))}. Take that out first.",
        )
    return mask_secrets(text)


def post_update(incident: Incident, *, user: User, text: str) -> Update:
    """The same text from the same person within a minute is not sent again."""
    text = _clean(text, "update", MAX_UPDATE, user=user, incident=incident)
    with audited():
        recent = incident.updates.filter(created_at__gt=timezone.now() - actions.DOUBLE_TAP)
        if same := recent.filter(author=user, text=text).first():
            return same
        update = incident.updates.create(author=user, text=text)
        actions.log("incident.update_posted", incident, actor=user.username, text=mask_personal(text))
        queue(notifying.UPDATE, update)
    return update


def _log(event: str, follow_up: FollowUp, user: User) -> None:
    actions.log(
        event,
        follow_up.incident,
        actor=user.username,
        follow_up=follow_up.pk,
        text=mask_personal(follow_up.text),
        owner=str(follow_up.owner or ""),
        done=bool(follow_up.done_at),
    )


def add_follow_up(incident: Incident, *, user: User, text: str, owner: str = "") -> FollowUp:
    text = _clean(text, "follow-up", MAX_FOLLOW_UP, user=user, incident=incident)
    with audited():
        given = {"text": text, "owner": engineer_named(owner, incident), "done_at": None}
        if same := incident.follow_ups.filter(**given).first():
            return same
        follow_up = incident.follow_ups.create(author=user, **given)
        _log("incident.follow_up_added", follow_up, user)
    return follow_up


def change_follow_up(pk: int, *, user: User, done: bool | None = None, owner: str | None = None) -> FollowUp:
    """What is None stays as it is."""
    user.require(Role.ENGINEER)
    with audited():
        if not (follow_up := follow_ups(user).filter(pk=pk).first()):
            raise NotFound(f"There is no follow-up {pk}.")
        before = follow_up.done_at, follow_up.owner
        if done is not None:
            follow_up.done_at = (follow_up.done_at or timezone.now()) if done else None
        if owner is not None:
            follow_up.owner = engineer_named(owner, follow_up.incident)
        if (follow_up.done_at, follow_up.owner) != before:
            follow_up.save()
            _log("incident.follow_up_changed", follow_up, user)
    return follow_up


def kept_postmortem(incident: Incident) -> Postmortem | None:
    return Postmortem.objects.filter(incident=incident).select_related("edited_by").first()


def clean_postmortem(incident: Incident, *, user: User, text: str) -> str:
    """Slow for a long one, so it is done before the lock is taken."""
    return _clean(text, "postmortem", MAX_POSTMORTEM, user=user, incident=incident)


def save_postmortem(incident: Incident, *, user: User, cleaned: str) -> None:
    with audited():
        if not Postmortem.objects.filter(incident=incident, text=cleaned).exists():
            Postmortem(incident=incident, text=cleaned, edited_by=user, edited_at=timezone.now()).save()
            actions.log("incident.postmortem_saved", incident, actor=user.username, digest=digest(cleaned))
