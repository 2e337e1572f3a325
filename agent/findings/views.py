"""An incident's finding on its page and in the API, and a person's word on the true cause."""

from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlencode

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from pydantic import BaseModel
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Role, User
from accounts.queries import signed_in
from agent.findings import refreshing
from agent.governor import policy
from agent.governor.request import Blocked
from agent.models import Refresh
from agent.tools import registry
from approvals import operations
from audit.recording import audited
from core.web.api import Route
from core.web.bodies import Body, body, stated
from core.web.pages import posted, refusal_on
from diagnosis import advice
from diagnosis.findings import actions, queries
from diagnosis.models import MAX_CAUSE, Finding, RecordedCause
from incidents import queries as incidents
from incidents.api import INCIDENT
from incidents.models import Incident
from incidents.records import Time

SOURCES = ("rank_causes", "search_service_logs", "query_metrics")


def finding_for(user: User, incident: Incident) -> Finding | None:
    """What the operator's policy keeps from a person through a tool is not shown here either."""
    finding = queries.current(incident)
    if not (finding and user.is_engineer):
        return finding
    names = [cause["service"] for cause in finding.ranking["causes"]]
    try:
        kept = any(policy.decide(user, user, registry.tools[tool], {"services": names}) for tool in SOURCES)
    except Blocked:
        kept = True
    return None if kept else finding


@dataclass
class Card:
    finding: Finding | None
    recorded: RecordedCause | None
    looking: bool = False
    problem: str = ""
    earlier: list[Finding] | None = None
    quote: advice.Quote | None = None
    remedy_label: str = ""
    remedy_url: str = ""


def card(user: User, incident: Incident) -> Card:
    finding = finding_for(user, incident)
    shown = Card(finding, queries.recorded_cause(incident))
    if last := incident.refreshes.order_by("-pk").first():
        shown.looking, shown.problem = last.state != Refresh.State.DONE and not last.looks, last.problem
    if not finding:
        return shown
    shown.earlier = queries.earlier(incident) if finding.difference else []
    if finding.service:
        own = incident.runbook if incident.service in (finding.service, None) else ""
        shown.quote = advice.quote([own, finding.service.runbook, incident.runbook], finding.cause)
    remedy = finding.remedy
    if remedy and incident.is_open and remedy["action"] in operations.registry:
        shown.remedy_label = operations.named(remedy["action"]).label
        query = urlencode({**remedy["arguments"], "reason": finding.cause["reason"]})
        shown.remedy_url = f"{reverse('propose', args=[remedy['action']])}?{query}"
    return shown


@require_POST
def look_again(request: HttpRequest, id_: str) -> HttpResponse:
    user = signed_in(request)
    user.require(Role.ENGINEER)
    incident = incidents.incident(user, id_)
    with audited():
        refreshing.request(incident, f"{user.username} asked for another look")
    return redirect(f"{incident.get_absolute_url()}#finding")


class CauseForm(forms.Form):
    service = forms.ChoiceField(label="The service at fault", required=False)
    text = forms.CharField(label="What happened", required=False, widget=forms.Textarea(attrs={"rows": 3}))


def cause(request: HttpRequest, id_: str) -> HttpResponse:
    user = signed_in(request)
    user.require(Role.ENGINEER)
    incident = incidents.incident(user, id_)
    if (finding := request.POST.get("finding", "")).isdecimal():
        actions.confirm(incident, user=user, finding=int(finding[:18]))
        return redirect(f"{incident.get_absolute_url()}#finding")
    before = queries.recorded_cause(incident)
    form = CauseForm(
        posted(request), initial={"service": before.service, "text": before.text} if before else {}
    )
    names = queries.possible_causes(user, incident).values_list("name", flat=True)
    form.fields["service"].choices = [("", "None of these"), *zip(names, names, strict=True)]  # type: ignore[attr-defined]
    if form.is_valid():
        with refusal_on(form):
            actions.name_cause(incident, user=user, **form.cleaned_data)
            return redirect(f"{incident.get_absolute_url()}#finding")
    context = {"form": form, "title": f"The true cause of {incident.id}", "button": "Record it"}
    return render(request, "form.html", context, status=400 if form.errors else 200)


class CauseRecord(BaseModel):
    service: str | None
    text: str
    found_right: bool | None
    author: str
    time: Time


class FindingRecord(BaseModel):
    ranking: dict[str, Any] | None
    made_at: Time | None
    difference: str
    recorded_cause: CauseRecord | None


class TrueCause(Body, json_schema_extra={"examples": [{"service": "inventory", "text": "Its pool leaked."}]}):
    service: str = ""
    text: Annotated[str, stated(maxLength=MAX_CAUSE)] = ""


@Route(
    "GET",
    "Get the current finding",
    FindingRecord,
    "`ranking` is a result of `rank_causes`.",
    parameters=[INCIDENT],
)
@Route("POST", "Record the true cause", FindingRecord, takes=TrueCause, parameters=[INCIDENT])
def api(request: Request, id_: str) -> Response:
    user = signed_in(request)
    incident = incidents.incident(user, id_)
    if request.method == "POST":
        actions.name_cause(incident, user=user, **body(request, TrueCause).model_dump())
    finding, recorded = finding_for(user, incident), queries.recorded_cause(incident)
    record = FindingRecord(
        ranking=finding.ranking if finding else None,
        made_at=finding.checked_at if finding else None,
        difference=finding.difference if finding else "",
        recorded_cause=_cause_record(recorded) if recorded else None,
    )
    return Response(record.model_dump())


def _cause_record(cause: RecordedCause) -> CauseRecord:
    return CauseRecord(
        service=cause.service.name if cause.service else None,
        text=cause.text,
        found_right=cause.found_right,
        author=cause.author.username,
        time=cause.created_at,
    )
