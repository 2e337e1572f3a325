"""Nothing that signing takes is throttled: finding a proposal, reading it, deciding, and freezes."""

from collections.abc import Callable
from typing import Any, cast

from rest_framework.request import Request
from rest_framework.response import Response

from accounts.queries import signed_in
from approvals import decisions, history, proposing, queries, rules
from approvals.freezes import freezing
from approvals.models import Decision, Freeze, Proposal, Watch
from approvals.review import briefing, evidence, options, steps
from approvals.schemas import (
    FreezeRecord,
    NewFreeze,
    NewProposal,
    ProposalInFull,
    ProposalRecord,
    Rationale,
    RefusalRecord,
    ResetRecord,
    Settlement,
    Signature,
    SignedContent,
    StepRecord,
)
from core.web.api import Route, list_response, page_response
from core.web.bodies import Body, body
from core.web.paging import filtered


def _record(tally: rules.Tally) -> ProposalRecord:
    proposal = tally.proposal
    return {
        **cast(SignedContent, proposal.signed_content()),
        "digest": proposal.digest,
        "status": proposal.status,
        "incident": proposal.incident.id if proposal.incident else None,
        "created_at": proposal.created_at,
        "requesters": [str(requester) for requester in tally.requests],
        "withdrawn_by": [str(requester) for requester in tally.requests if requester.withdrawn],
        "requests": [
            {
                "user": str(request),
                "reason": (proposal if request == tally.requests[0] else request).reason,
                "author": (proposal if request == tally.requests[0] else request).author,
                "withdrawn": request.withdrawn,
                "prompted": request.prompted,
                "confirmed": request.confirmed,
                "steered_by": [
                    {"user": str(one.user), "words": one.words}
                    for one in tally.steerers
                    if one.request == request
                ],
            }
            for request in tally.requests
        ],
        "decisions": [
            {
                "user": str(decision.user),
                "approved": decision.approved,
                "self_approval": decision.self_approval,
                "rationale": decision.rationale,
                "time": decision.created_at,
                "break_glass": decision.break_glass,
                "reviewed_by": str(decision.reviewed_by) if decision.reviewed_by else None,
                "review": decision.review,
                "not_counted": decision.not_counted,
            }
            for decision in options.decisions(tally)
        ],
        "outcome": proposal.outcome,
        "output": proposal.output,
        "effect": proposal.effect or None,
        "effect_detail": proposal.effect_detail,
    }


def _step_record(one: steps.Progress) -> StepRecord:
    shown = {name: getattr(one.step, name) for name in ("action", "arguments", "title", "how")}
    return cast(StepRecord, shown | {"status": one.status, "outcome": one.outcome, "output": one.output})


def _refusal(decision: Decision) -> RefusalRecord:
    return {
        "proposal": decision.proposal_id,
        "user": str(decision.user),
        "rationale": decision.rationale,
        "time": decision.created_at,
    }


def _in_full(request: Request, proposal: Proposal, status: int = 200) -> Response:
    """With all that the page shows beside it."""
    user = signed_in(request)
    now, brief = options.for_user(user, proposal), briefing.brief(user, proposal)
    notifications = queries.notifications_of(proposal).values(
        "kind", "channel", "result", "attempts", "error"
    )
    refusal = queries.earlier_refusal(proposal)
    blocker = now.blocker.detail if now.blocker else ""
    data: ProposalInFull = {
        **_record(rules.tally(proposal)),
        "steps": list(map(_step_record, steps.progress(proposal))),
        "cautions": evidence.cautions_in(proposal),
        "way_back": Watch.objects.filter(proposal=proposal).values_list("way_back", flat=True).first(),
        "may": now.may,
        "notice": " ".join(filter(None, [*now.differences, blocker, *now.steering, now.shortage])),
        "why_not": now.why_not,
        "earlier_refusal": _refusal(refusal) if refusal else None,
        "resets": cast(list[ResetRecord], history.resets(proposal)),
        "signatures_needed": max(now.quorum - now.signatures, 0),
        "briefing": {
            "dependents": [service.name for service in brief.dependents],
            "news": [{"time": item.time, "text": item.text} for item in brief.news],
            "track_record": str(brief.record) if brief.record else None,
            "runbook_steps": brief.steps,
            "warnings": brief.warnings,
            "how_now": brief.how_now,
            "successor": brief.successor.pk if brief.successor else None,
            "predecessor": brief.predecessor.pk if brief.predecessor else None,
        },
        "notifications": list(notifications),
    }
    return Response(data, status=status)


def _freeze(freeze: Freeze) -> FreezeRecord:
    return {
        "id": freeze.pk,
        "service": freeze.service.name if freeze.service else None,
        "reason": freeze.reason,
        "set_by": freeze.set_by,
        "created_at": freeze.created_at,
    }


@Route(
    "GET",
    "List proposals",
    ProposalRecord,
    "Newest first.",
    paged_by=int,
    filters=queries.ProposalFilter,
    throttled=False,
)
@Route(
    "POST",
    "Propose an action",
    ProposalInFull,
    "Asking for what is already pending joins that proposal.",
    takes=NewProposal,
    statuses=[201],
    errors={404: "There is no such action or target.", 409: "The target's state does not allow it."},
)
def proposals(request: Request) -> Response:
    user = signed_in(request)
    if request.method == "POST":
        return _in_full(request, proposing.propose(user=user, **dict(body(request, NewProposal))), status=201)
    rows = filtered(queries.ProposalFilter(request.query_params, queries.proposals(user), request=request))
    return page_response(request, rows, lambda page: list(map(_record, rules.tallies(page))), "-id")


@Route("GET", "Get a proposal", ProposalInFull, throttled=False)
def proposal(request: Request, pk: int) -> Response:
    return _in_full(request, queries.proposal(signed_in(request), pk))


def _step(
    summary: str, action: Callable[..., Proposal], takes: type[Body] | None, conflict: str, about: str = ""
) -> Any:
    """A view that passes the body's fields to `action`. `conflict` says when it answers 409."""

    @Route("POST", summary, ProposalInFull, about, takes=takes, errors={409: conflict}, throttled=False)
    def step(request: Request, pk: int) -> Response:
        given = dict(body(request, takes)) if takes else {}
        return _in_full(request, action(pk, user=signed_in(request), **given))

    return step


def _settle(pk: int, *, outcome: str, **given: Any) -> Proposal:
    return decisions.settle(pk, succeeded=outcome == "succeeded", **given)


_CANNOT_SIGN = "It is decided, stale, expired or frozen, or the digest is wrong."
_NOT_PENDING = "It is no longer pending."
_CONFIRM = "The person in whose turn a model proposed it says that they want it."
_BREAK_GLASS = "Runs it alone, where the service allows that."

approve = _step("Approve a proposal", decisions.approve, Signature, _CANNOT_SIGN)
reject = _step("Reject a proposal", decisions.reject, Rationale, _NOT_PENDING)
confirm = _step("Confirm a proposal", proposing.confirm, None, _NOT_PENDING, _CONFIRM)
withdraw = _step("Withdraw a proposal", proposing.withdraw, None, _NOT_PENDING)
stop = _step("Stop a plan", decisions.stop, None, "No step has yet to begin.", "A running step finishes.")
settle = _step("Settle a proposal", _settle, Settlement, "It is not `unknown`.", "Says how its run ended.")
break_glass = _step("Break glass", decisions.break_glass, Signature, _CANNOT_SIGN, _BREAK_GLASS)
review = _step("Review a break-glass", decisions.review, Rationale, "There is nothing to review.")


@Route(
    "POST",
    "Propose afresh",
    ProposalInFull,
    "The same request, on today's facts.",
    statuses=[201],
    errors={409: "It is neither stale nor expired, or the target's state does not allow it."},
)
def afresh(request: Request, pk: int) -> Response:
    return _in_full(request, proposing.propose_afresh(pk, user=signed_in(request)), status=201)


@Route("GET", "List freezes", FreezeRecord, paged_by=int, throttled=False)
@Route(
    "POST",
    "Freeze writes",
    FreezeRecord,
    takes=NewFreeze,
    statuses=[201],
    errors={404: "There is no such service.", 409: "It is frozen already."},
    throttled=False,
)
def freezes(request: Request) -> Response:
    user = signed_in(request)
    if request.method == "POST":
        return Response(_freeze(freezing.freeze(user=user, **dict(body(request, NewFreeze)))), status=201)
    return list_response(request, queries.freezes(user), _freeze, "id")


@Route("POST", "Lift a freeze", FreezeRecord, throttled=False)
def lift(request: Request, pk: int) -> Response:
    return Response(_freeze(freezing.lift(pk, user=signed_in(request))))
