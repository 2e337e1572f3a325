from pydantic import Field

from accounts.models import User
from approvals.models import Step
from approvals.operations.base import Arguments, Choices, Json, Known, LocalOperation, Plan
from approvals.operations.targets import open_incidents
from incidents import actions, queries
from incidents.alerts.queries import alerts_of
from incidents.models import UNWELL, Incident, Service

UNCLEARED = {
    "firing": "Its alerts are still firing.",
    "silenced": "Its alerts are silenced, which is no recovery.",
}


class ResolveArguments(Arguments):
    incident_id: str = Field(max_length=50)


def _incident(step: Step) -> Incident:
    return Incident.objects.select_related("service").get(pk=step.incident_id or 0)


def _facts(incident: Incident) -> Json:
    return {
        "open": incident.is_open,
        "service_status": incident.service.status if incident.service else None,
        "alerts": alerts_of(incident).count(),  # each firing is a row
        "services": [service.name for service in incident.services()],
        "merged_into": incident.merged_into_id,
    }


def _how(incident: Incident) -> str:
    how = f"Set the status of {incident.id} to resolved. Nothing outside Seconder is touched."
    if incident.alert_state == Incident.AlertState.FIRING:
        how += " It still has alerts firing, which will open a new incident if they go on."
    elif incident.alert_state == Incident.AlertState.SILENCED:
        how += " Its alerts are silenced, which is no recovery."
    return how


def _cautions(incident: Incident) -> list[str]:
    cautions = [UNCLEARED[incident.alert_state]] if incident.alert_state in UNCLEARED else []
    if incident.service and incident.service.condition in UNWELL:
        cautions.append(f"{incident.service} is still {incident.service.condition}.")
    return cautions


class ResolveIncident(LocalOperation):
    name = "resolve_incident"
    description = "Propose resolving an incident. Read it first. A second person must sign."
    Args = ResolveArguments
    label = "resolving"

    def choices(self, user: User, arguments: Json) -> dict[str, Choices]:
        return {"incident_id": open_incidents(user, arguments)}

    def plan(self, user: User, args: ResolveArguments, known: Known) -> Plan:
        incident = queries.incident(user, args.incident_id)
        actions.require_open(incident)
        return Plan(
            arguments={"incident_id": incident.id},
            title=f"Resolve {incident.id}",
            target=incident.id,
            how=_how(incident),
            facts=_facts(incident),
            service=incident.service,
            incident=incident,
            reads={incident.id: f'get_incident("{incident.id}")'},
            cautions=[] if known.earlier else _cautions(incident),
        )

    def facts(self, step: Step) -> Json:
        return _facts(_incident(step))

    def differences(self, then: Json, now: Json) -> list[str]:
        if not now["open"]:
            return ["The incident is already resolved."]
        if now["merged_into"]:
            return ["The incident was merged into another."]
        if now["services"] != then.get("services", now["services"]):
            return ["The incident was merged, unmerged or moved to another service since this was proposed."]
        if now["alerts"] > then["alerts"]:
            return ["A new alert has fired since this was proposed."]
        if then["service_status"] == "operational" and now["service_status"] in ("degraded", "down"):
            return [
                f"Its service was operational when this was proposed, and is {now['service_status']} now."
            ]
        return []

    def services(self, step: Step) -> list[Service]:
        """Those of merged incidents too. A later merge makes the proposal stale, so its facts have them all."""
        own = super().services(step)
        others = set(step.facts.get("services", [])) - {service.name for service in own}
        return [*own, *Service.objects.filter(name__in=others)] if others else own

    def state(self, step: Step) -> Json:
        return {"status": _incident(step).status}

    def apply(self, step: Step) -> str:
        actions.mark_resolved(_incident(step))
        return f"{step.target} is resolved."
