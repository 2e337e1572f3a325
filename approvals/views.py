from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe
from django_htmx.http import HttpResponseClientRedirect

from accounts.models import Role, User
from accounts.queries import signed_in
from approvals import decisions, operations, proposing, queries, rules
from approvals.forms import ProposalForm
from approvals.models import Proposal
from approvals.review import briefing, inbox, options
from core.errors import Refusal
from core.text import storable
from core.web.pages import mark_refused, posted, refusal_on
from core.web.paging import PAGE_SIZE, filtered, paginate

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
        "operations": sorted(operations.registry),
    }
    return render(request, "approvals/inbox.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def propose(request: HttpRequest, action: str) -> HttpResponse:
    user = signed_in(request)
    user.require(Role.ENGINEER)
    form = ProposalForm(operations.named(action), posted(request), initial=request.GET.dict())
    if form.is_valid():
        with refusal_on(form):
            reason = form.cleaned_data["reason"]
            return redirect(
                proposing.propose(user=user, action=action, arguments=form.arguments(), reason=reason)
            )
    context = {
        "form": form,
        "title": f"Propose: {action.replace('_', ' ')}",
        "intro": "Nothing runs until someone else signs. Status, incidents and runbook are attached for them.",
        "button": "Propose",
    }
    return render(request, "form.html", context)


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
        "notifications": queries.notifications_of(proposal),
    }
    return render(request, "approvals/proposal.html", context, status=status)
