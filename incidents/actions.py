"""Changes to incidents. Each commits with its audit entry."""

from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Max
from django.utils import timezone

from accounts.models import Role, User
from audit.recording import audited, record
from core.errors import Conflict, Refusal
from core.web import live
from incidents import queries, signals
from incidents.models import Incident
from masking import map_text, mask_personal

EDITABLE = ("title", "severity", "status", "runbook", "summary")
DOUBLE_TAP = timedelta(minutes=1)  # an identical form from one person within this time is a duplicate


def state_of(incident: Incident) -> dict[str, Any]:
    """What the audit log keeps of an incident."""
    return {name: map_text(getattr(incident, name), mask_personal) for name in EDITABLE}


def _save(incident: Incident, event: str, *, actor: str, **data: Any) -> None:
    try:
        incident.clean_fields()
    except ValidationError as error:
        problems = (f"{name}: {' '.join(messages)}" for name, messages in error.message_dict.items())
        raise Refusal("invalid", " ".join(problems)) from None
    incident.save()
    record(
        event, actor=actor, target=incident.id, service=incident.service_name, incident=incident.id, **data
    )
    live.announce("incidents")


def add_incident(incident: Incident, *, actor: str, more_coming: bool = False) -> Incident:
    """Gives an unsaved incident the next number."""
    with audited():
        incident.number = (Incident.objects.aggregate(last=Max("number"))["last"] or 0) + 1
        _save(incident, "incident.opened", actor=actor, after=state_of(incident))
        signals.incident_opened.send(Incident, incident=incident, more_coming=more_coming)
    return incident


def open_incident(
    *,
    user: User,
    title: str,
    severity: str,
    service: str = "",
    runbook: str = "",
    summary: str = "",
    once: bool = False,
) -> Incident:
    """With `once`, returns an identical incident that this person has just opened, if there is one."""
    user.require(Role.ENGINEER)
    found = queries.service(user, service) if service else None
    runbook = runbook or (found.runbook if found else "")
    given = {"service": found, "title": title, "severity": severity, "runbook": runbook, "summary": summary}
    with audited():
        recent = queries.open_incidents(user).filter(opened_at__gt=timezone.now() - DOUBLE_TAP)
        if once and (same := recent.filter(opened_by=user, **given).first()):
            return same
        return add_incident(Incident(opened_by=user, **given), actor=user.username)


def change(incident: Incident, values: dict[str, str], *, actor: str) -> None:
    """Saves and records new values. Call it inside `audited()`."""
    before = state_of(incident)
    for name, value in values.items():
        setattr(incident, name, value)
    undone = {}
    if incident.is_open and incident.resolved_at:
        undone, incident.resolved_at = {"resolved_at": incident.resolved_at.isoformat()}, None
    _save(incident, "incident.updated", actor=actor, before=before, after=state_of(incident), **undone)


def update_incident(id_: str, *, user: User, **changes: str) -> Incident:
    """Any change by hand, reopening included. Resolving is an operation, and needs a signature."""
    user.require(Role.ENGINEER)
    with audited():
        incident = queries.incident(user, id_)
        changed = {name: changes[name] for name in EDITABLE if name in changes}
        changed = {name: value for name, value in changed.items() if value != getattr(incident, name)}
        if changed.get("status") == Incident.Status.RESOLVED:
            raise Conflict("needs_approval", "Resolving needs a signature: propose resolve_incident instead.")
        if changed:
            change(incident, changed, actor=user.username)
    return incident


def mark_resolved(incident: Incident) -> None:
    """For the signed operation, which records the change in the same transaction."""
    incident.status = Incident.Status.RESOLVED
    incident.resolved_at = max(timezone.now(), incident.opened_at)
    incident.save(update_fields=["status", "resolved_at"])
    live.announce("incidents")
