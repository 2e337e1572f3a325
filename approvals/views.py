import json
from contextlib import suppress
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe
from django_htmx.http import HttpResponseClientRedirect

from accounts.models import Role, User
from accounts.queries import signed_in
from approvals import decisions, operations, proposing, queries, rules
from approvals.effects import chart
from approvals.forecast import forecast
from approvals.forms import ProposalForm
from approvals.models import PLAN, Proposal
from approvals.operations.base import Choices, Json, Operation
from approvals.review import briefing, evidence, inbox, options, steps
from core.errors import Refusal
from core.text import storable
from core.web.pages import mark_refused, posted, refusal_on
from core.web.paging import PAGE_SIZE, filtered, paginate
from incidents import queries as catalog

MAX_UNDELIVERED = 5


@require_safe
def proposal_list(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    filters = queries.ProposalFilter(request.GET, queries.listed(user), request=request)
    context = {
        "waiting": list(inbox.judged(user, queries.waiting(user)[:PAGE_SIZE])),
        "to_review": queries.to_review(user)[:PAGE_SIZE],
        "undelivered": queries.undelivered(user)[:MAX_UNDELIVERED],
        "filters": filters.form,
        "page": paginate(request, filtered(filters), "-id") if filters.is_valid() else None,
        "operations": sorted(operations.registry.keys() - {PLAN}),
    }
    return render(request, "approvals/inbox.html", context)


def _starting_values(user: User, operation: Operation, asked: Json) -> tuple[dict[str, Choices], Json]:
    """A form's lists, and the values that it opens with: those in its address, and else the defaults."""
    choices, defaults = {}, {}
    with suppress(Refusal):  # the forecast says why
        choices = operation.choices(user, asked)
        defaults = {
            name: listed[0][0] for name, listed in choices.items() if name == "name" and len(listed) == 1
        }
        if defaults:
            defaults |= operation.defaults(user, catalog.service(user, defaults["name"]))
    if operation.name == PLAN:
        with suppress(ValueError, RecursionError):
            asked = asked | {"steps": json.loads(asked.get("steps", ""))}
    return choices, defaults | asked


@require_http_methods(["GET", "HEAD", "POST"])
def propose(request: HttpRequest, action: str) -> HttpResponse:
    user = signed_in(request)
    user.require(Role.ENGINEER)
    operation = operations.named(action)
    choices, initial = _starting_values(user, operation, storable(request.GET.dict()))
    form = ProposalForm(operation, choices, posted(request), initial=initial)
    if form.is_valid():
        with refusal_on(form):
            reason = form.cleaned_data["reason"]
            return redirect(
                proposing.propose(user=user, action=action, arguments=form.arguments(), reason=reason)
            )
    arguments = (
        form.arguments() if form.is_bound else {name: initial[name] for name in form.own if name in initial}
    )
    ahead = forecast(user, action, arguments)
    is_incomplete = ahead.refusal and ahead.refusal.code == "schema_invalid"
    context = {
        "form": form,
        "operation": operation,
        "forecast": ahead,
        "problem": "" if is_incomplete or form.non_field_errors() else ahead.refusal,
    }
    return render(request, "approvals/propose.html", context)


def _act(request: HttpRequest, user: User, pk: int) -> Proposal:
    rationale, digest = request.POST.get("rationale", ""), request.POST.get("digest", "")
    match request.POST.get("do"):
        case "approve":
            return decisions.approve(pk, user=user, rationale=rationale, digest=digest)
        case "break-glass":
            return decisions.break_glass(pk, user=user, rationale=rationale, digest=digest)
        case "reject":
            return decisions.reject(pk, user=user, rationale=rationale)
        case "review":
            return decisions.review(pk, user=user, rationale=rationale)
        case "succeeded" | "failed" as outcome:
            return decisions.settle(pk, user=user, succeeded=outcome == "succeeded", rationale=rationale)
        case "stop":
            return decisions.stop(pk, user=user)
        case "confirm":
            return proposing.confirm(pk, user=user)
        case "withdraw":
            return proposing.withdraw(pk, user=user)
        case "afresh":
            return proposing.propose_afresh(pk, user=user)
    raise Refusal("invalid", "Choose one of the buttons.")


@require_http_methods(["GET", "HEAD", "POST"])
def detail(request: HttpRequest, pk: int) -> HttpResponse:
    user = signed_in(request)
    context: dict[str, Any] = {}
    status, by_htmx = 200, bool(request.headers.get("HX-Request"))
    if request.method == "POST":
        try:
            after = _act(request, user, pk)
            if after.pk != pk and by_htmx:
                return HttpResponseClientRedirect(after.get_absolute_url())
            return redirect(after)
        except Refusal as refusal:
            mark_refused(request, refusal)
            typed = storable(request.POST.get("rationale", ""))
            context = {"error": refusal.detail, "typed": typed, "pressed": request.POST.get("do")}
            status = 200 if by_htmx else refusal.status  # htmx shows only a 2xx
    proposal = queries.proposal(user, pk)
    tally, now = rules.tally(proposal), options.for_user(user, proposal)
    forms = {"break-glass"} if context.get("pressed") == "break-glass" else {"reject", "settle", "review"}
    context |= {
        "proposal": proposal,
        "requesters": tally.requests,
        "decisions": options.decisions(tally),
        "signed": [one for one in tally.decisions if one.user == user],
        "earlier_refusal": queries.earlier_refusal(proposal),
        "resets": queries.resets(proposal),
        "options": now,
        "has_field": not forms.isdisjoint(now.may),  # for what was typed. Otherwise it is quoted
        "briefing": briefing.brief(user, proposal),
        "cautions": evidence.cautions_in(proposal),
        "steps": [(one, briefing.track_record(user, one.step)) for one in steps.progress(proposal)]
        if proposal.is_plan
        else [],
        "chart": chart.of(proposal),
        "notifications": queries.notifications_of(proposal),
    }
    return render(request, "approvals/proposal.html", context, status=status)
