from contextlib import nullcontext

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe
from django_filters import CharFilter

from accounts.models import Role
from accounts.queries import signed_in
from audit.recording import audited
from core.web.filters import OneOf
from core.web.pages import posted, refusal_on
from core.web.paging import filtered, paginate
from incidents import actions, overview, queries
from incidents.alerts import queries as alerts
from incidents.forms import EditIncidentForm, OpenIncidentForm
from incidents.models import Incident
from incidents.response import afterwards, closing
from incidents.runbooks import queries as runbooks
from notifications.models import Notification

RECENT_INCIDENTS = 10
MAX_LISTED = 50


class IncidentFilter(queries.IncidentFilter):
    """Adds the status `unresolved`, which the home page's counts link to."""

    status = OneOf(["unresolved", *Incident.Status.values], label="Status", method="by_status")
    assignee = CharFilter(label="Assignee (- for nobody)", method="by_assignee")


@require_safe
def service_list(request: HttpRequest) -> HttpResponse:
    page = paginate(request, queries.services_with_neighbours(signed_in(request)), "name")
    return render(request, "incidents/services.html", {"page": page})


@require_safe
def service_detail(request: HttpRequest, name: str) -> HttpResponse:
    user = signed_in(request)
    service = queries.service(user, name, retired=True)
    context = {
        "service": service,
        "overview": overview.build(user),
        "has_map": not service.retired_at and (service.depends_on.all() or service.dependents.all()),
        "runbook": runbooks.find(service.runbook),
        "incidents": queries.incidents(user).filter(service=service)[:RECENT_INCIDENTS],
    }
    return render(request, "incidents/service.html", context)


@require_safe
def incident_list(request: HttpRequest) -> HttpResponse:
    filters = IncidentFilter(request.GET, queries.incidents(signed_in(request)), request=request)
    page = paginate(request, filtered(filters), "-number") if filters.is_valid() else None
    return render(request, "incidents/incidents.html", {"filters": filters.form, "page": page})


@require_safe
def incident_detail(request: HttpRequest, id_: str) -> HttpResponse:
    user = signed_in(request)
    incident = queries.incident(user, id_)
    told = (
        Notification.about(incident)
        .exclude(result=Notification.Result.OBSOLETE)
        .exclude(channel="", error="")
    )
    context = {
        "incident": incident,
        "merged": incident.with_merged()[1:],
        "why_signed": closing.why_signed(incident) if incident.is_open else "",
        "update": afterwards.updates(incident).first(),
        "follow_ups": afterwards.follow_ups(user, incident)[:MAX_LISTED],
        "has_postmortem": bool(afterwards.kept_postmortem(incident)),
        "notifications": told.order_by("-id")[:MAX_LISTED],
        "runbook": runbooks.find(incident.runbook),
        "shown": alerts.shown([incident])[incident.number],
    }
    return render(request, "incidents/incident.html", context)


def incident_open(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    user.require(Role.ENGINEER)
    form = OpenIncidentForm(user, posted(request), initial={"service": request.GET.get("service")})
    if form.is_valid():
        with refusal_on(form):
            return redirect(actions.open_incident(user=user, once=True, **form.cleaned_data))
    context = {"form": form, "title": "Open an incident", "button": "Open incident"}
    return render(request, "form.html", context)


def incident_edit(request: HttpRequest, id_: str) -> HttpResponse:
    user = signed_in(request)
    user.require(Role.ENGINEER)
    data = posted(request)
    with audited() if data else nullcontext():
        incident = queries.incident(user, id_)
        form = EditIncidentForm(user, incident, data)
        if data and not form.has_changed():  # as when Save is pressed twice
            return redirect(incident)
        if form.is_valid():
            with refusal_on(form):
                changes = {name: form.cleaned_data[name] for name in form.changed_data}
                return redirect(actions.update_incident(id_, user=user, **changes))
    return render(request, "form.html", {"form": form, "title": f"Edit {incident.id}", "button": "Save"})
