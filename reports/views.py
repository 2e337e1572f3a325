from contextlib import nullcontext
from dataclasses import asdict
from datetime import timedelta
from typing import Annotated, Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe
from rest_framework.request import Request
from rest_framework.response import Response
from typing_extensions import TypedDict

from accounts.models import User
from accounts.queries import signed_in
from agent.governor import sequence
from agent.governor.request import Caller
from audit.recording import audited
from core.errors import Refusal
from core.web.api import Route
from core.web.bodies import Body, Words, body, stated
from core.web.filters import MomentField
from core.web.forms import EditForm
from core.web.markdown import render as render_markdown
from core.web.pages import posted, refusal_on
from incidents import queries
from incidents.api import INCIDENT
from incidents.changes.queries import chart_events
from incidents.response import afterwards
from incidents.response.forms import HandOverForm
from incidents.response.models import MAX_POSTMORTEM
from incidents.response.views import engineer_on, form_page
from reports import handover, health_chart, postmortem, report, status_update
from reports.timeline import Entry, timeline

REPORT_DAYS = ("7", "30", "90", "365")
HANDOVER_HOURS = (12, 24, 72, 168)


class Timeline(TypedDict):
    results: list[Entry]
    next: None
    truncated: bool


class NewPostmortem(Body, json_schema_extra={"examples": [{"text": "# Postmortem"}]}):
    text: Annotated[Words, stated(maxLength=MAX_POSTMORTEM)]


class PostmortemForm(EditForm):
    text = forms.CharField(label="Markdown", widget=forms.Textarea({"rows": 28, "class": "mono"}))


class UpdateForm(forms.Form):
    text = forms.CharField(label="Update", widget=forms.Textarea({"rows": 8}))


class HandoverForm(forms.Form):
    since = MomentField(
        required=False, widget=forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")
    )


def _download(user: User, id_: str) -> HttpResponse:
    incident = queries.incident(user, id_)
    disposition = content_disposition_header(True, f"{incident.id}-postmortem.md")
    return HttpResponse(
        postmortem.current(user, incident),
        content_type="text/markdown; charset=utf-8",
        headers={"Content-Disposition": disposition},
    )


@require_safe
def postmortem_page(request: HttpRequest, id_: str) -> HttpResponse:
    return _download(signed_in(request), id_)


@require_safe
def postmortem_read(request: HttpRequest, id_: str) -> HttpResponse:
    user = signed_in(request)
    incident = queries.incident(user, id_)
    context = {
        "incident": incident,
        "kept": afterwards.kept_postmortem(incident),
        "html": render_markdown(postmortem.current(user, incident), outside_links=True),
    }
    return render(request, "reports/postmortem.html", context)


def postmortem_edit(request: HttpRequest, id_: str) -> HttpResponse:
    user, incident = engineer_on(request, id_)
    data, cleaned, refused = posted(request), "", None
    try:
        cleaned = afterwards.clean_postmortem(incident, user=user, text=data.get("text", "")) if data else ""
    except Refusal as refusal:
        refused = refusal
    with audited() if data else nullcontext():
        kept = afterwards.kept_postmortem(incident)
        # The form compares what is kept with what was kept when it opened. A draft changes all the time.
        form = PostmortemForm(data, initial={"text": kept.text if kept else ""})
        if form.is_valid():
            with refusal_on(form):
                if refused:
                    raise refused
                afterwards.save_postmortem(incident, user=user, cleaned=cleaned)
                return redirect("postmortem-read", incident.id)
    if not data and not kept:
        opened = form["opened"].initial
        form = PostmortemForm(
            {"text": postmortem.draft(user, incident), "opened": opened}, initial={"text": ""}
        )
    context = {
        "form": form,
        "incident": incident,
        "title": f"Postmortem of {incident}",
        "intro": "Once saved, everyone who can see the incident can read it, and it no longer follows the records.",
        "button": "Save",
        "layout": "reading",
    }
    return render(request, "incidents/form.html", context)


def post_update(request: HttpRequest, id_: str) -> HttpResponse:
    user, incident = engineer_on(request, id_)
    return form_page(
        request,
        UpdateForm(posted(request), initial={"text": lambda: status_update.draft(user, incident)}),
        lambda text: afterwards.post_update(incident, user=user, text=text).incident,
        incident=incident,
        title=f"Status update for {incident}",
        intro="This draft is made from the records. Add what it means for users, and when the next update is due.",
        button="Send update",
    )


@require_safe
def handover_page(request: HttpRequest) -> HttpResponse:
    user, now = signed_in(request), timezone.now()
    periods = {hours: timezone.localtime(now - timedelta(hours=hours)) for hours in HANDOVER_HOURS}
    since = periods[HANDOVER_HOURS[0]]
    filters = HandoverForm(request.GET if request.GET.get("since") else None, initial={"since": since})
    context: dict[str, Any] = {"filters": filters, "periods": periods, "most": handover.MAX_ROWS}
    if filters.is_valid():
        since = filters.cleaned_data["since"] or since
    if not filters.errors:
        context |= {"since": since, "sections": handover.build(user, since)}
    if user.is_engineer and queries.ongoing(user).filter(assignee=user).exists():
        context["form"] = HandOverForm(user)
    return render(request, "reports/handover.html", context)


@require_safe
def metrics(request: HttpRequest, id_: str) -> HttpResponse:
    """Reads through the governor, so that its policy, deadline and off switch apply to a page too."""
    user, incident = engineer_on(request, id_)
    since, until = health_chart.period(incident)
    arguments = {"service": incident.service_name, "since": since.isoformat(), "until": until.isoformat()}
    call = sequence.run(Caller(user, "page"), "query_metrics", arguments)
    events = chart_events(user, incident.service_name, since, until)
    return render(request, "reports/metrics.html", {"call": call, "chart_events": events})


@Route(
    "GET",
    "Draft a postmortem",
    Any,
    "Or the saved one.",
    media_types=["text/markdown"],
    parameters=[INCIDENT],
)
@Route("PUT", "Save a postmortem", NewPostmortem, takes=NewPostmortem, parameters=[INCIDENT])
def postmortem_api(request: Request, id_: str) -> HttpResponse:
    user = signed_in(request)
    if request.method != "PUT":
        return _download(user, id_)
    incident = queries.incident(user, id_)
    cleaned = afterwards.clean_postmortem(incident, user=user, text=body(request, NewPostmortem).text)
    afterwards.save_postmortem(incident, user=user, cleaned=cleaned)
    return Response({"text": cleaned})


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
