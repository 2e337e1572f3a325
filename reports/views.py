from dataclasses import asdict
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe
from rest_framework.request import Request
from rest_framework.response import Response
from typing_extensions import TypedDict

from accounts.models import Role, User
from accounts.queries import signed_in
from agent.governor import sequence
from agent.governor.request import Caller
from core.errors import Refusal
from core.web.api import Route
from incidents import queries
from incidents.api import INCIDENT
from reports import health_chart, postmortem, report
from reports.timeline import Entry, timeline

REPORT_DAYS = ("7", "30", "90", "365")


class Timeline(TypedDict):
    results: list[Entry]
    next: None
    truncated: bool


def _download(user: User, id_: str) -> HttpResponse:
    incident = queries.incident(user, id_)
    disposition = content_disposition_header(True, f"{incident.id}-postmortem.md")
    return HttpResponse(
        postmortem.draft(incident, timeline(user, incident)),
        content_type="text/markdown; charset=utf-8",
        headers={"Content-Disposition": disposition},
    )


@require_safe
def postmortem_page(request: HttpRequest, id_: str) -> HttpResponse:
    return _download(signed_in(request), id_)


@require_safe
def metrics(request: HttpRequest, id_: str) -> HttpResponse:
    """Reads through the governor, so that its policy, deadline and off switch apply to a page too."""
    user = signed_in(request)
    user.require(Role.ENGINEER)
    incident = queries.incident(user, id_)
    since, until = health_chart.period(incident)
    arguments = {"service": incident.service_name, "since": since.isoformat(), "until": until.isoformat()}
    call = sequence.run(Caller(user, "page"), "query_metrics", arguments)
    return render(request, "reports/metrics.html", {"call": call})


@Route("GET", "Draft a postmortem", Any, media_types=["text/markdown"], parameters=[INCIDENT])
def postmortem_api(request: Request, id_: str) -> HttpResponse:
    return _download(signed_in(request), id_)


@Route("GET", "Get a timeline", Timeline, "Oldest first, on one page.", parameters=[INCIDENT])
def timeline_api(request: Request, id_: str) -> Response:
    user = signed_in(request)
    found = timeline(user, queries.incident(user, id_))
    return Response({"results": list(map(asdict, found.entries)), "next": None, "truncated": found.truncated})


@require_safe
def report_page(request: HttpRequest) -> HttpResponse:
    days = request.GET.get("days", "30")
    if days not in REPORT_DAYS:
        raise Refusal("invalid", f"days: Use one of {', '.join(REPORT_DAYS)}.")
    context = {
        "report": report.build(signed_in(request), int(days)),
        "days": days,
        "periods": REPORT_DAYS,
        "most": report.MAX_ROWS,
    }
    return render(request, "reports/report.html", context)
