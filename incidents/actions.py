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
from incidents import queries, readers, signals
from incidents.models import Incident, Service
from incidents.response import escalation, notifying
from masking import map_text, mask_personal

EDITABLE = ("title", "severity", "status", "runbook", "summary")
DOUBLE_TAP = timedelta(minutes=1)  # an identical form from one person within this time is a duplicate


def state_of(incident: Incident) -> dict[str, Any]:
    """What the audit log keeps of an incident."""
    return {name: map_text(getattr(incident, name), mask_personal) for name in EDITABLE}


def log(event: str, incident: Incident, *, actor: str, **data: Any) -> None:
    """Records a change to an incident, and tells open pages."""
    record(event, actor=actor, **incident.audit_columns, **data)
    live.announce("incidents")


def require_unmerged(incident: Incident) -> None:
    if incident.merged_into:
        raise Conflict(
            "merged", f"{incident} is merged into {incident.merged_into}. Use that, or unmerge it."
        )


def require_open(incident: Incident) -> None:
    require_unmerged(incident)
    if not incident.is_open:
        raise Conflict("already_resolved", f"{incident} is already resolved.")


def _save(incident: Incident, event: str, *, actor: str, **data: Any) -> None:
    try:
        incident.clean_fields()
    except ValidationError as error:
        problems = (f"{name}: {' '.join(messages)}" for name, messages in error.message_dict.items())
        raise Refusal("invalid", " ".join(problems)) from None
    incident.save()
    log(event, incident, actor=actor, **data)


def add_incident(incident: Incident, *, actor: str, more_coming: bool = False) -> Incident:
    """Gives an unsaved incident the next number."""
    with audited():
        incident.number = (Incident.objects.aggregate(last=Max("number"))["last"] or 0) + 1
        escalation.start(incident)
        _save(incident, "incident.opened", actor=actor, after=state_of(incident))
        notifying.tell(notifying.OPENED, incident)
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
    news = ""
    if incident.is_open and before["status"] == Incident.Status.RESOLVED:
        news, incident.escalations = notifying.REOPENED, 0
        incident.merged.update(status=Incident.Status.OPEN, resolved_at=None)
    elif incident.is_open and incident.severity < before["severity"]:
        news = notifying.RAISED
        incident.escalate_at = incident.escalate_at if before["severity"] in notifying.PAGED else None
    if news:
        escalation.start(incident)
    _save(incident, "incident.updated", actor=actor, before=before, after=state_of(incident), **undone)
    if news:
        notifying.tell(news, incident)


def _correct_service(incident: Incident, service: Service | None, *, user: User) -> None:
    old = incident.service
    if not readers.may_hold(service, old):
        raise Conflict(
            "restricted", f"{old} is restricted, so its incident cannot move to where others see it."
        )
    is_shared = incident.merged_into_id or incident.merged.exists() or incident.proposals.exists()
    if is_shared and readers.limited_to(service) != readers.limited_to(old):
        raise Conflict(
            "restricted",
            f"{service} is restricted, and {incident} has proposals or merged incidents that others can see. "
            f"Open a new incident for {service}.",
        )
    was_signed, is_signed = (one and one.settings.approval.resolve == "signed" for one in (old, service))
    if was_signed and not is_signed and not user.is_admin:
        raise Conflict(
            "needs_approval",
            f"Resolving an incident of {old} takes a second person, so only an admin can move it.",
        )
    if service and incident.runbook in ("", old.runbook if old else ""):
        incident.runbook = service.runbook
    if not readers.people(service).filter(pk=incident.assignee_id or 0).exists():
        incident.assignee = None
    incident.service, incident.alert_group, incident.corrected = service, "", True
    names = {"before": {"service": old.name if old else ""}, "after": {"service": incident.service_name}}
    _save(incident, "incident.moved", actor=user.username, **names)
    live.announce("services")
    if incident.is_open and service and service.owner_id != (old.owner_id if old else None):
        notifying.tell(notifying.OPENED, incident)


def update_incident(id_: str, *, user: User, **changes: str) -> Incident:
    """Any change by hand, reopening included. Resolving has rules of its own, in `response/closing.py`."""
    user.require(Role.ENGINEER)
    with audited():
        incident = queries.incident(user, id_)
        changed = {name: changes[name] for name in EDITABLE if name in changes}
        changed = {name: value for name, value in changed.items() if value != getattr(incident, name)}
        if changed.get("status") == Incident.Status.RESOLVED:
            raise Conflict("needs_approval", "Resolving takes a rationale: use Resolve, or POST to resolve/.")
        if "status" in changed:
            require_unmerged(incident)
        if (name := changes.get("service", incident.service_name)).lower() != incident.service_name:
            _correct_service(incident, queries.service(user, name) if name else None, user=user)
        if changed:
            change(incident, changed, actor=user.username)
    return incident


def mark_resolved(incident: Incident) -> None:
    """With those merged into it. The caller must record the change in the same transaction."""
    for one in incident.with_merged():
        one.status, one.escalate_at = Incident.Status.RESOLVED, None
        one.resolved_at = max(timezone.now(), one.opened_at)
        one.save(update_fields=["status", "resolved_at", "escalate_at"])
    notifying.tell(notifying.RESOLVED, incident)
    live.announce("incidents")
