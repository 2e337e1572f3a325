"""Merging moves nothing. The merged incident keeps its alerts and notes and goes on taking its service's alerts,
and the other shows them with its own. So unmerging loses nothing."""

from django.db.models import QuerySet

from accounts.models import Role, User
from audit.recording import audited
from core.errors import Conflict, Refusal
from incidents import actions, queries, readers
from incidents.alerts import grouping
from incidents.models import Incident


def candidates(user: User, incident: Incident) -> QuerySet[Incident]:
    """The incidents that it can be merged into."""
    others = queries.ongoing(user).exclude(pk=incident.pk)
    if team := readers.limited_to(incident.service):
        return others.filter(service__restricted=True, service__owner=team)
    return others.exclude(service__restricted=True)


def _attach(incident: Incident, into: Incident, *, actor: str) -> None:
    incident.merged_into = into
    incident.save(update_fields=["merged_into"])
    actions.log("incident.merged", incident, actor=actor, into=into.id)


def merge(id_: str, *, user: User, into: str) -> Incident:
    user.require(Role.ENGINEER)
    with audited():
        incident, other = queries.incident(user, id_), queries.incident(user, into)
        if incident == other:
            raise Refusal("invalid", "An incident cannot be merged into itself.")
        if incident.merged_into == other:
            return incident
        actions.require_open(incident)
        actions.require_open(other)
        if readers.limited_to(incident.service) != readers.limited_to(other.service):
            raise Conflict(
                "restricted",
                f"{incident} and {other} are not seen by the same people, so they cannot be merged.",
            )
        for one in incident.with_merged():
            _attach(one, other, actor=user.username)
        if incident.acknowledged_at and not other.acknowledged_at:
            other.assignee, other.acknowledged_at = incident.assignee, incident.acknowledged_at
            other.escalate_at = None
            other.save(update_fields=["assignee", "acknowledged_at", "escalate_at"])
        actions.log("incident.absorbed", other, actor=user.username, merged=incident.id)
        if incident.severity < other.severity:
            actions.change(other, {"severity": incident.severity}, actor=user.username)
        grouping.review(incident, actor=user.username, has_new=True)
    return incident


def _detach(incident: Incident, other: Incident, *, actor: str) -> None:
    incident.merged_into = None
    incident.save(update_fields=["merged_into"])
    actions.log("incident.unmerged", incident, actor=actor, out_of=other.id)
    actions.log("incident.released", other, actor=actor, unmerged=incident.id)
    for one in (incident, other):
        grouping.review(one, actor=actor, has_new=True)


def unmerge(id_: str, *, user: User) -> Incident:
    user.require(Role.ENGINEER)
    with audited():
        incident = queries.incident(user, id_)
        if not incident.merged_into:
            raise Conflict("not_merged", f"{incident} is not merged into another incident.")
        _detach(incident, incident.merged_into, actor=user.username)
    return incident


def separate_restricted(*, actor: str) -> list[Incident]:
    """Unmerges the incidents that the same people no longer see, after services changed. Inside `audited()`."""
    separated = []
    for one in Incident.objects.filter(merged_into__isnull=False).select_related(
        "service", "merged_into__service"
    ):
        assert one.merged_into
        if readers.limited_to(one.service) != readers.limited_to(one.merged_into.service):
            _detach(one, one.merged_into, actor=actor)
            separated.append(one)
    return separated
