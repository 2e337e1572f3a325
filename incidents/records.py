"""Services and incidents as JSON: one shape for the API, the tools and a proposal's evidence."""

from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import BaseModel, Field, PlainSerializer, WithJsonSchema

from core.text import shorten
from incidents.models import Incident, Service, incident_id

BRIEF_SUMMARY = 300

Time = Annotated[
    datetime,
    PlainSerializer(lambda time: f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}", str),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]


class ServiceRecord(BaseModel):
    """Leaves out commands, paths and addresses, which stay with the operator."""

    name: str
    description: str
    owner: str | None
    restricted: bool
    status: str = Field(description="The health check's word.")
    condition: str = Field(
        description="The status, or `failing` if a critical alert fires though that shows no fault."
    )
    status_detail: str
    status_since: Time | None
    depends_on: list[str]
    dependents: list[str]
    runbook: str | None
    can_restart: bool

    @classmethod
    def of(cls, service: Service) -> Self:
        """Give it a service from `queries.service`, whose neighbours are the ones that the reader may see."""
        return cls(
            name=service.name,
            description=service.description,
            owner=service.owner.name if service.owner else None,
            restricted=service.restricted,
            status=service.status,
            condition=service.condition,
            status_detail=service.status_detail,
            status_since=service.status_since,
            depends_on=[other.name for other in service.depends_on.all()],
            dependents=[other.name for other in service.dependents.all()],
            runbook=service.runbook or None,
            can_restart="restart" in service.config,
        )


class IncidentRecord(BaseModel):
    id: str
    service: str | None
    title: str
    severity: str
    status: str
    runbook: str | None
    opened_at: Time
    resolved_at: Time | None
    summary: str
    reference: str | None = None  # its key in the tracker it came from
    assignee: str | None = None
    acknowledged_at: Time | None = None
    merged_into: str | None = None

    @classmethod
    def of(cls, incident: Incident, *, brief: bool = False) -> Self:
        return cls(
            id=incident.id,
            service=incident.service_name or None,
            title=incident.title,
            severity=incident.severity,
            status=incident.status,
            runbook=incident.runbook or None,
            opened_at=incident.opened_at,
            resolved_at=incident.resolved_at,
            summary=shorten(incident.summary, BRIEF_SUMMARY) if brief else incident.summary,
            reference=incident.reference or None,
            assignee=incident.assignee.username if incident.assignee else None,
            acknowledged_at=incident.acknowledged_at,
            merged_into=incident_id(incident.merged_into_id) if incident.merged_into_id else None,
        )
