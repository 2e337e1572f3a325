"""Resolving an incident without a second person, once the records show that it is over."""

from accounts.models import Role, User
from audit import rationales
from audit.recording import audited
from core.errors import Conflict
from incidents import actions, health, queries
from incidents.models import UNSETTLED, Incident

_ALERTS: dict[str, str] = {
    Incident.AlertState.FIRING: "An alert is still firing.",
    Incident.AlertState.SILENCED: "An alert is silenced, which is no recovery.",
    Incident.AlertState.VANISHED: "An alert vanished from its monitor, which is no recovery.",
}


def why_signed(incident: Incident) -> str:
    """Why resolving it takes a proposal just now. Empty if an engineer may resolve it alone."""
    if incident.alert_state in _ALERTS:
        return _ALERTS[incident.alert_state]
    for service in incident.services():
        if service.condition in UNSETTLED:
            return f"{service} is {service.condition}."
        if service.settings.approval.resolve == "signed":
            return f"The rules of {service} keep a second person for resolving."
    return ""


def resolve(id_: str, *, user: User, rationale: str) -> Incident:
    user.require(Role.ENGINEER)
    incident = queries.incident(user, id_)
    actions.require_open(incident)
    rationale = rationales.clean(rationale)
    for service in incident.services():
        health.refresh(service)
    with audited():
        incident = queries.incident(user, id_)
        actions.require_open(incident)
        if why := why_signed(incident):
            raise Conflict("needs_approval", f"{why} So it takes a signature: propose resolve_incident.")
        before = {"status": incident.status}
        actions.mark_resolved(incident)
        actions.log(
            "incident.resolved",
            incident,
            actor=user.username,
            alone=True,
            rationale=rationale,
            before=before,
            after={"status": incident.status},
        )
    return incident
