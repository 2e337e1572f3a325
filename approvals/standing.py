"""What one person can do about a proposal just now, for the page and the API. `decisions` has the last word."""

from dataclasses import dataclass, field

from django.db.models import QuerySet

from accounts.models import User
from approvals import endings, hindrances, rules
from approvals.models import REPEATABLE, Proposal, Status
from core.errors import Refusal

MAX_SIGNERS_NAMED = 10


@dataclass(frozen=True)
class Standing:
    may: list[str]  # as the API's routes are named
    why_not: str = ""  # why this person may not sign
    signatures: int = 0
    quorum: int = 0
    awaited: list[User] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)
    hindrance: str = ""
    shortage: str = ""


def of(user: User, proposal: Proposal) -> Standing:
    def among(people: QuerySet[User]) -> bool:
        return people.filter(pk=user.pk).exists()

    if proposal.status != Status.PENDING:
        unreviewed = proposal.decisions.filter(break_glass=True, reviewed_by=None).exists()
        return Standing(
            _those(
                settle=proposal.status == Status.UNKNOWN and among(rules.approvers(proposal)),
                review=unreviewed and among(rules.reviewers(proposal)),
                afresh=proposal.status in REPEATABLE and user.is_engineer,
            )
        )
    why_not = _why_not(user, proposal)
    signers = rules.signers(proposal)
    return Standing(
        may=_those(
            approve=not why_not,
            reject=among(signers),
            withdraw=proposal.requesters.filter(user=user, withdrawn=False).exists(),
            break_glass=among(rules.glass_breakers(proposal)),
        ),
        why_not=why_not,
        signatures=rules.signatures(proposal),
        quorum=rules.rules_for(proposal).quorum,
        awaited=list(signers.exclude(pk__in=proposal.decisions.values("user"))[:MAX_SIGNERS_NAMED]),
        differences=endings.staleness(proposal),
        hindrance=hindrances.hindrance(proposal),
        shortage=rules.shortage(proposal),
    )


def _those(**allowed: bool) -> list[str]:
    return [name.replace("_", "-") for name, is_allowed in allowed.items() if is_allowed]


def _why_not(user: User, proposal: Proposal) -> str:
    try:
        rules.check_signer(user, proposal)
        rules.check_not_signed(user, proposal)
    except Refusal as refusal:
        return refusal.detail
    return ""
