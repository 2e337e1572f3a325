from typing import Annotated, Any

from django_filters import CharFilter, FilterSet
from drf_spectacular.utils import OpenApiParameter
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.queries import signed_in
from core.web.api import Route, list_response, page_response
from core.web.bodies import Body, OptionalFields, Text, Words, body, stated
from core.web.filters import OneOf
from core.web.paging import filtered
from incidents import actions, queries
from incidents.alerts.models import Alert
from incidents.alerts.queries import MAX_IN_FULL, alerts_of
from incidents.alerts.records import AlertRecord, IncidentInFull, in_full
from incidents.models import MAX_SLUG, MAX_SUMMARY, MAX_TITLE, Incident, Service
from incidents.records import ServiceRecord

INCIDENT_ID = r"^ *([Ii][Nn][Cc](ident)?)?[ #_-]*0*[1-9][0-9]{0,8} *$"
_ID_SCHEMA = {"type": "string", "pattern": INCIDENT_ID, "maxLength": 50, "examples": ["INC-001"]}
INCIDENT = OpenApiParameter("id", _ID_SCHEMA, "path", description="Such as `INC-001`.")

Title = Annotated[Words, stated(maxLength=MAX_TITLE)]
Severity = Annotated[Words, stated(enum=Incident.Severity.values)]
Slug = Annotated[Text | None, stated(maxLength=MAX_SLUG)]
Summary = Annotated[Text, stated(maxLength=MAX_SUMMARY)]


class NewIncident(Body, json_schema_extra={"examples": [{"title": "Checkout is slow", "severity": "SEV2"}]}):
    title: Title
    severity: Severity
    service: Text | None = None
    runbook: Slug = None
    summary: Summary = ""


class IncidentChange(OptionalFields, json_schema_extra={"examples": [{"status": "investigating"}]}):
    # What is left out stays as it is. A factory keeps these placeholders out of the schema.
    title: Title = Field(default_factory=str)
    severity: Severity = Field(default_factory=str)
    status: Annotated[Words, stated(enum=Incident.Status.values)] = Field(default_factory=str)
    service: Text | None = Field(default_factory=str)
    runbook: Slug = Field(default_factory=str)
    summary: Summary = Field(default_factory=str)


class ServiceFilter(FilterSet):
    status = OneOf(Service.Status.values)
    owner = CharFilter("owner__name", "iexact", help_text="A team.")


class AlertFilter(FilterSet):
    status = OneOf(Alert.Status.values)


def _given(request: Request, schema: type[Body]) -> dict[str, str]:
    """The fields sent. Null, which responses use for no service or runbook, is accepted as empty."""
    return {name: value or "" for name, value in body(request, schema).model_dump(exclude_unset=True).items()}


def _service(service: Service) -> dict[str, Any]:
    return ServiceRecord.of(service).model_dump()


def as_json(incident: Incident) -> dict[str, Any]:
    return in_full([incident], MAX_IN_FULL)[0].model_dump()


@Route("GET", "List services", ServiceRecord, paged_by=str, filters=ServiceFilter)
def services(request: Request) -> Response:
    rows = filtered(ServiceFilter(request.query_params, queries.services_with_neighbours(signed_in(request))))
    return list_response(request, rows, _service, "name")


@Route("GET", "Get a service", ServiceRecord)
def service(request: Request, name: str) -> Response:
    return Response(_service(queries.service(signed_in(request), name)))


@Route("GET", "List incidents", IncidentInFull, "Newest first.", paged_by=int, filters=queries.IncidentFilter)
@Route(
    "POST",
    "Open an incident",
    IncidentInFull,
    takes=NewIncident,
    statuses=[201],
    errors={404: "There is no such service."},
)
def incidents(request: Request) -> Response:
    user = signed_in(request)
    if request.method == "POST":
        opened = actions.open_incident(user=user, once=False, **_given(request, NewIncident))
        return Response(as_json(opened), status=201)
    rows = filtered(queries.IncidentFilter(request.query_params, queries.incidents(user), request=request))
    return page_response(request, rows, lambda page: [one.model_dump() for one in in_full(page)], "-number")


@Route("GET", "Get an incident", IncidentInFull, parameters=[INCIDENT])
@Route(
    "PATCH",
    "Change an incident",
    IncidentInFull,
    takes=IncidentChange,
    parameters=[INCIDENT],
    errors={409: "Resolving has a route of its own; or the incident cannot move to that service."},
)
def incident(request: Request, id_: str) -> Response:
    user = signed_in(request)
    if request.method == "PATCH":
        return Response(as_json(actions.update_incident(id_, user=user, **_given(request, IncidentChange))))
    return Response(as_json(queries.incident(user, id_)))


@Route(
    "GET",
    "List alerts",
    AlertRecord,
    "Newest first.",
    paged_by=int,
    filters=AlertFilter,
    parameters=[INCIDENT],
)
def alerts(request: Request, id_: str) -> Response:
    rows = filtered(AlertFilter(request.query_params, alerts_of(queries.incident(signed_in(request), id_))))
    return list_response(request, rows, lambda alert: AlertRecord.model_validate(alert).model_dump(), "-id")
