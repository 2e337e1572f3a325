import json
from typing import Annotated

from django.db.models import QuerySet
from pydantic import BeforeValidator, Field

from accounts.models import User
from approvals.models import Step
from approvals.operations.base import (
    Arguments,
    Choices,
    Json,
    Known,
    OutsideOperation,
    Plan,
    Result,
    no_truth_value,
)
from approvals.operations.targets import open_incidents
from core.errors import Conflict
from core.text import digest
from incidents import queries
from incidents.alerts.models import Alert
from incidents.alerts.placing import key_of
from incidents.models import UNRESOLVED, Incident, Service
from integrations import http
from integrations.alerts import alertmanager_api
from integrations.errors import IntegrationError
from integrations.executors import silences

SOURCE = "alertmanager"
MAX_ALERTS = 50
MAX_MINUTES = 24 * 60


class SilenceArguments(Arguments):
    incident_id: str = Field(max_length=50)
    minutes: Annotated[int, BeforeValidator(no_truth_value)] = Field(60, ge=1, le=MAX_MINUTES)


def _going_on(incident: int | None) -> QuerySet[Alert]:
    """A silenced alert can be silenced for longer."""
    statuses = [Alert.Status.FIRING, Alert.Status.SILENCED]
    return Alert.objects.filter(
        incident=incident, incident__status__in=UNRESOLVED, source=SOURCE, status__in=statuses
    )


def _server() -> str:
    try:
        return alertmanager_api.server()
    except IntegrationError:
        return ""


class SilenceAlerts(OutsideOperation):
    name = "silence_alerts"
    description = "Propose silencing an incident's alerts. Read it first. This cures nothing."
    Args = SilenceArguments
    label = "a silence"

    def is_set_up(self, services: list[Service]) -> bool:
        return bool(_server())

    def aimed_at(self, service: Service | None, incident: Incident | None) -> Json | None:
        return (
            {"incident_id": incident.id}
            if incident and _server() and _going_on(incident.pk).exists()
            else None
        )

    def choices(self, user: User, arguments: Json) -> dict[str, Choices]:
        return {"incident_id": open_incidents(user, arguments)}

    def plan(self, user: User, args: SilenceArguments, known: Known) -> Plan:
        incident = queries.incident(user, args.incident_id)
        if not (server := _server()):
            raise Conflict(
                "no_executor", "Set ALERTMANAGER_URL to Alertmanager's address, and restart Seconder."
            )
        alerts = list(_going_on(incident.pk).order_by("pk")[: MAX_ALERTS + 1])
        if not alerts:
            raise Conflict(
                "no_alerts", f"{incident.id} is resolved, or has no alert of Alertmanager's firing."
            )
        if len(alerts) > MAX_ALERTS:
            raise Conflict(
                "too_many", f"{incident.id} has over {MAX_ALERTS} alerts. Silence them in Alertmanager."
            )
        lines = [json.dumps(alert.labels, ensure_ascii=False, sort_keys=True) for alert in alerts]
        where = f"In Alertmanager at {http.origin(server)}, a silence of {args.minutes} min for each of:"
        return Plan(
            arguments={"incident_id": incident.id, "minutes": args.minutes},
            title=f"Silence the alerts of {incident.id} for {args.minutes} min",
            target=incident.id,
            how="\n".join([where, *lines]),
            facts={"server": digest(server), "alerts": sorted({alert.key for alert in alerts})},
            service=incident.service,
            incident=incident,
            reads={incident.id: f'get_incident("{incident.id}")'},
            cautions=[
                "A silence cures nothing, and Alertmanager does not tell of a silenced alert's recovery."
            ],
        )

    def facts(self, step: Step) -> Json:
        shown = _going_on(step.incident_id).filter(key__in=step.facts["alerts"])
        return {"server": digest(_server()), "alerts": list(shown.values_list("key", flat=True))}

    def differences(self, then: Json, now: Json) -> list[str]:
        if then["server"] != now["server"]:
            return ["ALERTMANAGER_URL was changed."]
        return [] if now["alerts"] else ["Its alerts have ended, or the incident is resolved."]

    def time_limit(self, step: Step) -> float:
        return (len(step.facts["alerts"]) + 3) * alertmanager_api.TIMEOUT_S

    def run(self, step: Step) -> Result:
        ran = silences.create(
            lambda fingerprint: key_of(SOURCE, fingerprint) in step.facts["alerts"],
            step.arguments["minutes"],
            author=f"{step.proposal.requested_by}, through Seconder",
            comment=f"{step.target}, proposal #{step.proposal.pk}",
        )
        return Result.of(ran)
