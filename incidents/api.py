from typing import Any

from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.queries import signed_in
from core.api import body, list_response, page_response
from core.paging import filtered
from incidents import actions, queries
from incidents.alerts.queries import MAX_IN_FULL
from incidents.alerts.records import AlertRecord, in_full
from incidents.models import Incident, Service
from incidents.records import ServiceRecord


class NewIncident(serializers.Serializer[Any]):
    title = serializers.CharField()
    severity = serializers.CharField()
    service = serializers.CharField(required=False, allow_blank=True)
    runbook = serializers.CharField(required=False, allow_blank=True)
    summary = serializers.CharField(required=False, allow_blank=True)


class IncidentChange(serializers.Serializer[Any]):
    title = serializers.CharField(required=False)
    severity = serializers.CharField(required=False)
    status = serializers.CharField(required=False)
    runbook = serializers.CharField(required=False, allow_blank=True)
    summary = serializers.CharField(required=False, allow_blank=True)


def _service(service: Service) -> dict[str, Any]:
    return ServiceRecord.of(service).model_dump()


def _incident(incident: Incident) -> dict[str, Any]:
    return in_full([incident], MAX_IN_FULL)[0].model_dump()


@api_view(["GET"])
def services(request: Request) -> Response:
    return list_response(request, queries.services_with_neighbours(signed_in(request)), _service, "name")


@api_view(["GET"])
def service(request: Request, name: str) -> Response:
    return Response(_service(queries.service(signed_in(request), name)))


@api_view(["GET", "POST"])
def incidents(request: Request) -> Response:
    user = signed_in(request)
    if request.method == "POST":
        return Response(_incident(actions.open_incident(user=user, **body(request, NewIncident))), status=201)
    rows = filtered(queries.IncidentFilter(request.query_params, queries.incidents(user)))
    return page_response(request, rows, lambda page: [one.model_dump() for one in in_full(page)], "-number")


@api_view(["GET", "PATCH"])
def incident(request: Request, id_: str) -> Response:
    user = signed_in(request)
    if request.method == "PATCH":
        return Response(_incident(actions.update_incident(id_, user=user, **body(request, IncidentChange))))
    return Response(_incident(queries.incident(user, id_)))


@api_view(["GET"])
def alerts(request: Request, id_: str) -> Response:
    rows = queries.incident(signed_in(request), id_).alerts.all()
    return list_response(request, rows, lambda alert: AlertRecord.model_validate(alert).model_dump(), "-id")
