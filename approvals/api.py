from typing import Any

from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.queries import signed_in
from approvals import decisions, proposing, queries, rules
from approvals.models import Proposal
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


def _shape(proposal: Proposal) -> dict[str, Any]:
    return {
        **proposal.signed_content(),
        "digest": proposal.digest,
        "status": proposal.status,
        "created_at": proposal.created_at,
        "requesters": [str(requester) for requester in proposal.requesters.all()],
        "decisions": [
            {
                "user": str(decision.user),
                "approved": decision.approved,
                "self_approval": decision.self_approval,
                "rationale": decision.rationale,
                "time": decision.created_at,
            }
            for decision in proposal.decisions.all()
        ],
        "outcome": proposal.outcome,
        "output": proposal.output,
    }


def _one(proposal: Proposal, status: int = 200) -> Response:
    return Response({**_shape(proposal), "notice": rules.shortage(proposal)}, status=status)


@api_view(["GET", "POST"])
def proposals(request: Request) -> Response:
    user = signed_in(request)
    if request.method == "POST":
        return _one(proposing.propose(user=user, **body(request, NewProposal)), status=201)
    rows = queries.proposals(user).prefetch_related("requesters__user", "decisions__user")
    return list_response(request, filtered(queries.ProposalFilter(request.query_params, rows)), _shape, "-id")


@api_view(["GET"])
def proposal(request: Request, pk: int) -> Response:
    return _one(queries.proposal(signed_in(request), pk))


@api_view(["POST"])
def approve(request: Request, pk: int) -> Response:
    return _one(decisions.approve(pk, user=signed_in(request), **body(request, Signature)))


@api_view(["POST"])
def reject(request: Request, pk: int) -> Response:
    return _one(decisions.reject(pk, user=signed_in(request), **body(request, Rationale)))


@api_view(["POST"])
def withdraw(request: Request, pk: int) -> Response:
    return _one(proposing.withdraw(pk, user=signed_in(request)))


@api_view(["POST"])
def settle(request: Request, pk: int) -> Response:
    given = body(request, Settlement)
    succeeded = given["outcome"] == "succeeded"
    return _one(
        decisions.settle(pk, user=signed_in(request), succeeded=succeeded, rationale=given["rationale"])
    )
