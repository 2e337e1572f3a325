from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from accounts.models import Role, User
from accounts.queries import signed_in
from core.web.pages import posted, refusal_on
from core.web.paging import paginate
from incidents import queries
from incidents.models import Incident
from incidents.response import afterwards, assigning, closing, forms, merging


def engineer_on(request: HttpRequest, id_: str) -> tuple[User, Incident]:
    user = signed_in(request)
    user.require(Role.ENGINEER)
    return user, queries.incident(user, id_)


def form_page(request: HttpRequest, form: Form, act: Callable[..., Incident], **context: Any) -> HttpResponse:
    """Gives a valid form's fields to `act`, and goes to the incident that it returns."""
    if form.is_valid():
        with refusal_on(form):
            return redirect(act(**form.cleaned_data))
    return render(request, "incidents/form.html", {"form": form, **context})


@require_POST
def acknowledge(request: HttpRequest, id_: str) -> HttpResponse:
    user = signed_in(request)
    incident = assigning.acknowledge(id_, user=user)
    if incident.assignee != user:
        messages.info(request, f"{incident.assignee} acknowledged it first, and has it.")
    return redirect(incident)


def assign(request: HttpRequest, id_: str) -> HttpResponse:
    user, incident = engineer_on(request, id_)
    verb = "Hand over" if incident.assignee else "Assign"
    return form_page(
        request,
        forms.AssignForm(incident.service, posted(request), initial={"to": str(incident.assignee or user)}),
        lambda to: assigning.assign(id_, user=user, to=to),
        incident=incident,
        title=f"{verb} {incident}",
        intro="They are told on their own channel, if they have one.",
        button=verb,
    )


@require_POST
def hand_over(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    user.require(Role.ENGINEER)
    form = forms.HandOverForm(user, request.POST)
    if form.is_valid():
        with refusal_on(form):
            count = assigning.hand_over(user=user, **form.cleaned_data)
            messages.info(request, f"Incidents handed to {form.cleaned_data['to']}: {count}.")
            return redirect("handover")
    return render(request, "form.html", {"form": form, "title": "Hand over", "button": "Hand over"})


def merge(request: HttpRequest, id_: str) -> HttpResponse:
    user, incident = engineer_on(request, id_)
    return form_page(
        request,
        forms.MergeForm(merging.candidates(user, incident), posted(request)),
        lambda into: merging.merge(id_, user=user, into=into).merged_into or incident,
        incident=incident,
        title=f"Merge {incident}",
        intro="Its alerts and notes, later ones too, show in the other incident. You can unmerge it again.",
        button="Merge",
    )


@require_POST
def unmerge(request: HttpRequest, id_: str) -> HttpResponse:
    return redirect(merging.unmerge(id_, user=signed_in(request)))


def resolve(request: HttpRequest, id_: str) -> HttpResponse:
    user, incident = engineer_on(request, id_)
    if not incident.is_open and request.method == "GET":
        return redirect(incident)
    return form_page(
        request,
        forms.ResolveForm(posted(request)),
        lambda rationale: closing.resolve(id_, user=user, rationale=rationale),
        incident=incident,
        title=f"Resolve {incident}",
        intro="The audit log will say that you resolved it alone, with your rationale.",
        button="Resolve",
        why_signed=closing.why_signed(incident) if incident.is_open else "",
    )


def add_follow_up(request: HttpRequest, id_: str) -> HttpResponse:
    user, incident = engineer_on(request, id_)
    return form_page(
        request,
        forms.FollowUpForm(incident.service, posted(request), initial={"owner": user.username}),
        lambda **fields: afterwards.add_follow_up(incident, user=user, **fields).incident,
        incident=incident,
        title=f"Add a follow-up to {incident}",
        button="Add follow-up",
    )


@require_safe
def open_follow_ups(request: HttpRequest) -> HttpResponse:
    user, is_mine = signed_in(request), "mine" in request.GET
    rows = afterwards.follow_ups(user).filter(done_at=None)
    page = paginate(request, rows.filter(owner=user) if is_mine else rows, "id")
    return render(request, "incidents/follow_ups.html", {"page": page, "is_mine": is_mine})


@require_POST
def change_follow_up(request: HttpRequest, pk: int) -> HttpResponse:
    user, do = signed_in(request), request.POST.get("do", "")
    done, owner = {"done": True, "reopen": False}.get(do), user.username if do == "take" else None
    follow_up = afterwards.change_follow_up(pk, user=user, done=done, owner=owner)
    if request.POST.get("from") == "list":
        return redirect("follow-ups")
    return redirect(f"{(follow_up.incident.merged_into or follow_up.incident).get_absolute_url()}#follow-ups")
