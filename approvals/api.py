from typing import Any

from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.queries import signed_in
from approvals import briefing, decisions, freezing, proposing, queries, standing
from approvals.models import Freeze, Proposal
from core.api import body, list_response
from core.paging import filtered


class NewProposal(serializers.Serializer[Any]):
    action = serializers.CharField()
    arguments = serializers.DictField()
    reason = serializers.CharField(default="", allow_blank=True)


class Rationale(serializers.Serializer[Any]):
    # Blank passes here, so that one rule judges rationales for the page and the API alike.
    rationale = serializers.CharField(default="", allow_blank=True)


class Signature(Rationale):
    digest = serializers.CharField(default="", allow_blank=True)


class Settlement(Rationale):
    outcome = serializers.ChoiceField(["succeeded", "failed"])


class NewFreeze(serializers.Serializer[Any]):
    service = serializers.CharField(default="", allow_blank=True, allow_null=True)
    reason = serializers.CharField(default="", allow_blank=True)


def _shape(proposal: Proposal) -> dict[str, Any]:
    return {
        **proposal.signed_content(),
        "digest": proposal.digest,
        "status": proposal.status,
        "created_at": proposal.created_at,
        "requesters": [str(requester) for requester in proposal.requesters.all()],
        "withdrawn_by": [str(requester) for requester in proposal.requesters.all() if requester.withdrawn],
        "decisions": [
            {
                "user": str(decision.user),
                "approved": decision.approved,
                "self_approval": decision.self_approval,
                "rationale": decision.rationale,
                "time": decision.created_at,
                "break_glass": decision.break_glass,
                "reviewed_by": decision.reviewed_by and str(decision.reviewed_by),
                "review": decision.review,
            }
            for decision in proposal.decisions.all()
        ],
        "outcome": proposal.outcome,
        "output": proposal.output,
    }


def _one(request: Request, proposal: Proposal, status: int = 200) -> Response:
    """With all that the page shows beside it."""
    user = signed_in(request)
    now, brief = standing.of(user, proposal), briefing.brief(user, proposal)
    told = queries.notifications_of(proposal).values("kind", "channel", "result", "attempts", "error")
    beside = {
        "may": now.may,
        "notice": " ".join(filter(None, [*now.differences, now.hindrance, now.shortage])),
        "signatures_needed": max(now.quorum - now.signatures, 0),
        "briefing": {
            "dependents": [service.name for service in brief.dependents],
            "news": [{"time": item.time, "text": item.text} for item in brief.news],
            "track_record": brief.record and str(brief.record),
            "runbook_steps": brief.steps,
            "warnings": brief.warnings,
            "how_now": brief.how_now,
            "successor": brief.successor and brief.successor.pk,
        },
        "notifications": list(told),
    }
    return Response(_shape(proposal) | beside, status=status)


def _freeze(freeze: Freeze) -> dict[str, Any]:
    return {
        "id": freeze.pk,
        "service": freeze.service and freeze.service.name,
        "reason": freeze.reason,
        "set_by": freeze.set_by,
        "created_at": freeze.created_at,
    }


@api_view(["GET", "POST"])
def proposals(request: Request) -> Response:
    user = signed_in(request)
    if request.method == "POST":
        return _one(request, proposing.propose(user=user, **body(request, NewProposal)), status=201)
    rows = queries.proposals(user).prefetch_related(
        "requesters__user", "decisions__user", "decisions__reviewed_by"
    )
    return list_response(request, filtered(queries.ProposalFilter(request.query_params, rows)), _shape, "-id")


@api_view(["GET"])
def proposal(request: Request, pk: int) -> Response:
    return _one(request, queries.proposal(signed_in(request), pk))


@api_view(["POST"])
def approve(request: Request, pk: int) -> Response:
    return _one(request, decisions.approve(pk, user=signed_in(request), **body(request, Signature)))


@api_view(["POST"])
def reject(request: Request, pk: int) -> Response:
    return _one(request, decisions.reject(pk, user=signed_in(request), **body(request, Rationale)))


@api_view(["POST"])
def withdraw(request: Request, pk: int) -> Response:
    return _one(request, proposing.withdraw(pk, user=signed_in(request)))


@api_view(["POST"])
def settle(request: Request, pk: int) -> Response:
    given = body(request, Settlement)
    succeeded = given["outcome"] == "succeeded"
    return _one(
        request,
        decisions.settle(pk, user=signed_in(request), succeeded=succeeded, rationale=given["rationale"]),
    )


@api_view(["POST"])
def afresh(request: Request, pk: int) -> Response:
    return _one(request, proposing.propose_afresh(pk, user=signed_in(request)), status=201)


@api_view(["POST"])
def break_glass(request: Request, pk: int) -> Response:
    return _one(request, decisions.break_glass(pk, user=signed_in(request), **body(request, Signature)))


@api_view(["POST"])
def review(request: Request, pk: int) -> Response:
    return _one(request, decisions.review(pk, user=signed_in(request), **body(request, Rationale)))


@api_view(["GET", "POST"])
def freezes(request: Request) -> Response:
    user = signed_in(request)
    if request.method == "POST":
        return Response(_freeze(freezing.freeze(user=user, **body(request, NewFreeze))), status=201)
    return list_response(request, queries.freezes(user), _freeze, "id")


@api_view(["POST"])
def lift(request: Request, pk: int) -> Response:
    return Response(_freeze(freezing.lift(pk, user=signed_in(request))))
