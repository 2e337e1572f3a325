from pydantic import Field

from accounts.models import User
from approvals.models import Proposal
from approvals.operations.base import Arguments, Json, LocalOperation, Plan
from core.errors import Conflict
from incidents import actions, queries
from incidents.models import Incident


class ResolveArguments(Arguments):
    incident_id: str = Field(max_length=50)


def _incident(proposal: Proposal) -> Incident:
    return Incident.objects.select_related("service").get(pk=proposal.incident_id or 0)


def _facts(incident: Incident) -> Json:
    return {
        "open": incident.is_open,
        "service_status": incident.service.status if incident.service else None,
        "alerts": incident.alerts.count(),  # only ever grows: each firing is a row
    }


def _how(incident: Incident) -> str:
    how = f"Set the status of {incident.id} to resolved. Nothing outside Seconder is touched."
    if incident.alert_state == Incident.AlertState.FIRING:
        how += " It still has alerts firing, which will open a new incident if they go on."
    elif incident.alert_state == Incident.AlertState.SILENCED:
        how += " Its alerts are silenced, which is no recovery."
    return how


class ResolveIncident(LocalOperation):
    name = "resolve_incident"
    description = "Propose resolving an incident. Read it first. A second person must sign."
    Args = ResolveArguments

    def plan(self, user: User, args: ResolveArguments) -> Plan:
        incident = queries.incident(user, args.incident_id)
        if not incident.is_open:
            raise Conflict("already_resolved", f"{incident.id} is already resolved.")
        return Plan(
            arguments={"incident_id": incident.id},
            title=f"Resolve {incident.id}",
            target=incident.id,
            how=_how(incident),
            facts=_facts(incident),
            service=incident.service,
            incident=incident,
            reads={incident.id: f'get_incident("{incident.id}")'},
        )

    def facts(self, proposal: Proposal) -> Json:
        return _facts(_incident(proposal))

    def differences(self, then: Json, now: Json) -> list[str]:
        if not now["open"]:
            return ["The incident is already resolved."]
        if now["alerts"] > then["alerts"]:
            return ["A new alert has fired since this was proposed."]
        if then["service_status"] == "operational" and now["service_status"] in ("degraded", "down"):
            return [
                f"Its service was operational when this was proposed, and is {now['service_status']} now."
            ]
        return []

    def state(self, proposal: Proposal) -> Json:
        return {"status": _incident(proposal).status}

    def apply(self, proposal: Proposal) -> str:
        actions.mark_resolved(_incident(proposal))
        return f"{proposal.target} is resolved."
