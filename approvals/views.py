from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe
from django_htmx.http import HttpResponseClientRedirect

from accounts.models import Role, User
from accounts.queries import signed_in
from approvals import decisions, endings, operations, proposing, queries, rules
from approvals.forms import ProposalForm
from approvals.models import Proposal, Status
from core.errors import NotFound, Refusal
from core.pages import posted, refusal_on
from core.paging import PAGE_SIZE, filtered, paginate


@require_safe
def inbox(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    filters = queries.ProposalFilter(request.GET, queries.proposals(user).defer("evidence"))
    context = {
        "waiting": queries.waiting(user)[:PAGE_SIZE],
        "filters": filters.form,
        "page": paginate(request, filtered(filters), "-id") if filters.is_valid() else None,
        "operations": sorted(operations.registry),
    }
    return render(request, "approvals/inbox.html", context)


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
    rationale = request.POST.get("rationale", "")
    match request.POST.get("do"):
        case "approve":
            return decisions.approve(
                pk, user=user, rationale=rationale, digest=request.POST.get("digest", "")
            )
        case "reject":
            return decisions.reject(pk, user=user, rationale=rationale)
        case "succeeded" | "failed" as outcome:
            return decisions.settle(pk, user=user, succeeded=outcome == "succeeded", rationale=rationale)
        case "withdraw":
            return proposing.withdraw(pk, user=user)
        case "again":
            old = queries.proposal(user, pk)
            reason = f"Proposed again, after #{old.pk} ended as {old.status}."
            return proposing.propose(user=user, action=old.action, arguments=old.arguments, reason=reason)
    raise Refusal("invalid", "Choose one of the buttons.")


def _standing(user: User, proposal: Proposal) -> dict[str, Any]:
    """What this person can do about it now, or why they can't."""
    if proposal.status == Status.UNKNOWN:
        return {"may_settle": rules.approvers(proposal).filter(pk=user.pk).exists()}
    if proposal.status != Status.PENDING:
        return {"may_repeat": user.is_engineer and proposal.status in (Status.STALE, Status.EXPIRED)}
    standing = {
        "differences": endings.staleness(proposal),
        "shortage": rules.shortage(proposal),
        "quorum": rules.rules_for(proposal).quorum,
        "is_requester": proposal.requesters.filter(user=user, withdrawn=False).exists(),
        "signers": rules.signers(proposal).exclude(pk__in=proposal.decisions.values("user"))[:10],
    }
    try:
        rules.check_signer(user, proposal)
        rules.check_not_signed(user, proposal)
    except Refusal as refusal:
        return {**standing, "why_not": refusal.detail}
    return {**standing, "may_sign": True}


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
        except NotFound:
            raise
        except Refusal as refusal:
            context = {"error": refusal.detail, "typed": request.POST.get("rationale", "")}
            status = 200 if by_htmx else refusal.status  # htmx shows only a 2xx
    proposal = queries.proposal(user, pk)
    context |= {
        "proposal": proposal,
        "requesters": proposal.requesters.select_related("user"),
        "decisions": proposal.decisions.select_related("user"),
        "warnings": [phrase for item in proposal.evidence for phrase in item["warnings"]],
        **_standing(user, proposal),
    }
    return render(request, "approvals/proposal.html", context, status=status)
