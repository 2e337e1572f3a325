from typing import Annotated, Literal

from django.db.models import Q
from django.utils import timezone
from pydantic import BaseModel

from agent.tools.arguments import AnyCase, Moment, Name, Words
from agent.tools.builtin import read
from agent.tools.tool import Context
from incidents import health, queries
from incidents.alerts.records import IncidentDigest, digest
from incidents.models import UNRESOLVED, Service
from incidents.records import IncidentRecord, ServiceRecord, Time

MAX_INCIDENTS = 25
MAX_SERVICES = 200


class IncidentList(BaseModel):
    incidents: list[IncidentRecord]
    truncated: bool


class OneIncident(BaseModel):
    incident: IncidentDigest


class ServiceLine(BaseModel):
    name: str
    status: str
    condition: str


class ServiceList(BaseModel):
    services: list[ServiceLine]
    truncated: bool


class ServiceStatus(BaseModel):
    service: ServiceRecord
    open_incidents: list[IncidentRecord]
    truncated: bool
    as_of: Time


@read
def list_incidents(
    ctx: Context,
    status: Annotated[Literal["open", "investigating", "resolved"] | None, AnyCase] = None,
    service: Words | None = None,
    severity: Literal["SEV1", "SEV2", "SEV3"] | None = None,
    since: Moment = None,
    until: Moment = None,
) -> IncidentList:
    """List incidents: unresolved ones first, worst first."""
    rows = queries.incidents(ctx.viewer)
    if service:
        rows = rows.filter(service=queries.service(ctx.viewer, service, neighbours=False, retired=True))
    if status:
        rows = rows.filter(status=status)
    if severity:
        rows = rows.filter(severity=severity)
    if since:  # those that were open at any time in the period
        rows = rows.filter(Q(status__in=UNRESOLVED) | Q(resolved_at__gte=since) | Q(opened_at__gte=since))
    if until:
        rows = rows.filter(opened_at__lt=until)
    found = [
        *rows.filter(status__in=UNRESOLVED).order_by("severity", "-number")[: MAX_INCIDENTS + 1],
        *rows.filter(status="resolved")[: MAX_INCIDENTS + 1],
    ]
    records = [IncidentRecord.of(incident, brief=True) for incident in found[:MAX_INCIDENTS]]
    return IncidentList(incidents=records, truncated=len(found) > MAX_INCIDENTS)


@read
def get_incident(ctx: Context, incident_id: Name) -> OneIncident:
    """Read one incident, such as INC-001."""
    return OneIncident(incident=digest(queries.incident(ctx.viewer, incident_id)))


@read
def list_services(ctx: Context) -> ServiceList:
    """List services and their condition, unhealthy ones first."""
    found = queries.worst_first(ctx.viewer)
    lines = [ServiceLine.model_validate(one, from_attributes=True) for one in found[:MAX_SERVICES]]
    return ServiceList(services=lines, truncated=len(found) > MAX_SERVICES)


@read
def get_service_status(ctx: Context, name: Name) -> ServiceStatus:
    """A service's condition now (`failing`: a critical alert fires), dependencies and open incidents."""
    service = queries.service(ctx.viewer, name)
    record = ServiceRecord.of(service)
    # Asked afresh, and not stored: a read changes nothing.
    if service.status != Service.Status.RESTARTING and (now := health.ask(service)):
        record.status_since = record.status_since if now.status == record.status else None
        record.status, record.status_detail = now.status, now.detail
        record.condition = service.condition_with(now.status)
    found = list(queries.open_incidents(ctx.viewer).filter(service=service)[: MAX_INCIDENTS + 1])
    return ServiceStatus(
        service=record,
        open_incidents=[IncidentRecord.of(incident, brief=True) for incident in found[:MAX_INCIDENTS]],
        truncated=len(found) > MAX_INCIDENTS,
        as_of=timezone.now(),
    )
