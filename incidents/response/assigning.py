"""Who has an incident."""

from django.utils import timezone

from accounts.models import Role, User
from audit.recording import audited
from core.errors import Refusal, listing
from core.text import quote, storable
from incidents import actions, queries, readers
from incidents.models import Incident
from incidents.response import notifying


def engineer_named(name: str, incident: Incident) -> User | None:
    """One who may see the incident. None for no name."""
    if not name:
        return None
    able = readers.people(incident.service).filter(is_engineer=True)
    if found := able.filter(username__iexact=storable(name).strip()).first():
        return found
    names = listing(able.values_list("username", flat=True))
    raise Refusal("invalid", f"{quote(name)} is no engineer who may see {incident}. Engineers: {names}.")


def _take(incident: Incident, user: User) -> None:
    incident.assignee, incident.acknowledged_at, incident.escalate_at = user, timezone.now(), None
    incident.save(update_fields=["assignee", "acknowledged_at", "escalate_at"])
    actions.log("incident.acknowledged", incident, actor=user.username)


def acknowledge(id_: str, *, user: User) -> Incident:
    """The first to do so gets the incident, and its escalation stops. A second changes nothing."""
    user.require(Role.ENGINEER)
    with audited():
        incident = queries.incident(user, id_)
        actions.require_open(incident)
        if not incident.acknowledged_at:
            _take(incident, user)
        elif not incident.assignee:
            assign(id_, user=user, to=user.username)
    return queries.incident(user, id_)


def assign(id_: str, *, user: User, to: str) -> Incident:
    """To oneself, it acknowledges too. To someone else it does not, since they may be asleep."""
    user.require(Role.ENGINEER)
    with audited():
        incident = queries.incident(user, id_)
        actions.require_open(incident)
        before, after = incident.assignee, engineer_named(to, incident)
        if after == user and not incident.acknowledged_at:
            _take(incident, user)
        elif after != before:
            incident.assignee = after
            incident.save(update_fields=["assignee"])
            names = {"before": {"assignee": str(before or "")}, "after": {"assignee": str(after or "")}}
            actions.log("incident.assigned", incident, actor=user.username, **names)
            if after and after != user:
                notifying.tell(notifying.ASSIGNED, incident)
    return incident


def hand_over(*, user: User, to: str) -> int:
    """Assigns all of a person's open incidents to another, or none of them. Returns how many."""
    user.require(Role.ENGINEER)
    with audited():
        mine = list(queries.ongoing(user).filter(assignee=user))
        for incident in mine:
            assign(incident.id, user=user, to=to)
    return len(mine)
