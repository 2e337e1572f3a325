"""Signing, refusing, reviewing and settling. Each is one transaction that checks, changes and records."""

from collections.abc import Callable
from typing import Any

from django.utils import timezone

from accounts.models import User
from approvals import endings, execution, hindrances, history, queries, rationales, rules
from approvals.models import Notification, Proposal, Status
from approvals.notifications import queueing
from audit.recording import audited
from core import live
from core.errors import Conflict, Forbidden
from incidents import health


def approve(pk: int, *, user: User, rationale: str, digest: str) -> Proposal:
    return _decide(pk, user, rationale, digest, rules.check_signer, _sign)


def break_glass(pk: int, *, user: User, rationale: str, digest: str) -> Proposal:
    """One person runs it alone. This waives the second person and the quorum, and nothing else."""
    return _decide(pk, user, rationale, digest, rules.check_glass_breaker, _sign_alone)


def _decide(
    pk: int,
    user: User,
    rationale: str,
    digest: str,
    check_right: Callable[[User, Proposal], None],
    sign: Callable[[Proposal, User, str], None],
) -> Proposal:
    proposal = queries.proposal(user, pk)
    check_right(user, proposal)
    rationale = rationales.clean(rationale)
    rules.check_pending(proposal)
    if proposal.service:
        health.refresh(proposal.service)
    with audited():
        proposal = queries.proposal(user, pk)
        endings.end_if_out_of_date(proposal)
        if proposal.status == Status.PENDING:
            check_right(user, proposal)
            if digest != proposal.digest:
                detail = "That digest is not this proposal's. Read it again, and sign what you see."
                raise Conflict("wrong_digest", detail)
            hindrances.check_may_run_now(proposal)
            sign(proposal, user, rationale)
            return proposal
    # Raised out here, so that an ending that was just found stays recorded.
    raise rules.not_pending(proposal)


def _store(proposal: Proposal, user: User, rationale: str, *, alone: bool) -> dict[str, Any]:
    """Stores a signature, and returns what its audit entry says of it."""
    given = {"rationale": rationale, "self_approval": proposal.requesters.filter(user=user).exists()}
    fields = {**given, "break_glass": alone, "created_at": timezone.now()}
    proposal.decisions.update_or_create(user=user, approved=True, defaults=fields)
    return {"actor": user.username, **given}


def _sign(proposal: Proposal, user: User, rationale: str) -> None:
    rules.check_not_signed(user, proposal)
    signature = _store(proposal, user, rationale, alone=False)
    if rules.is_authorised(proposal):
        execution.start(proposal, **signature)
    else:
        history.note("proposal.signed", proposal, **signature)


def _sign_alone(proposal: Proposal, user: User, rationale: str) -> None:
    signature = _store(proposal, user, rationale, alone=True)
    history.note("proposal.break_glass", proposal, **signature)
    queueing.tell(Notification.Kind.BREAK_GLASS, proposal)
    live.announce(live.BANNERS)
    execution.start(proposal, **signature)


def review(pk: int, *, user: User, rationale: str) -> Proposal:
    """Someone else signs off a break-glass, which takes it from the review list."""
    with audited():
        proposal = queries.proposal(user, pk)
        if not rules.reviewers(proposal).filter(pk=user.pk).exists():
            raise Forbidden(
                "may_not_review",
                "A review takes an admin or one of its approvers, who did not break the glass.",
            )
        rationale = rationales.clean(rationale)
        unreviewed = proposal.decisions.filter(break_glass=True, reviewed_by=None)
        if not unreviewed.update(reviewed_by=user, review=rationale):
            raise Conflict("decided", "There is no break-glass here that waits for a review.")
        history.note("proposal.reviewed", proposal, actor=user.username, review=rationale)
        live.announce(live.BANNERS)
    return proposal


def reject(pk: int, *, user: User, rationale: str) -> Proposal:
    with audited():
        proposal = queries.proposal(user, pk)
        rules.check_signer(user, proposal)
        rationale = rationales.clean(rationale)
        endings.end_if_out_of_date(proposal)
        if proposal.status == Status.PENDING:
            proposal.decisions.create(user=user, approved=False, rationale=rationale)
            outcome = f"{user} refused it, so nothing was run: {rationale}"
            endings.end(proposal, Status.REJECTED, outcome, actor=user.username, rationale=rationale)
            return proposal
    raise rules.not_pending(proposal)


def settle(pk: int, *, user: User, succeeded: bool, rationale: str) -> Proposal:
    """A person says what became of an execution whose outcome is unknown. Nothing runs."""
    with audited():
        proposal = queries.proposal(user, pk)
        rules.check_approver(user, proposal)
        rationale = rationales.clean(rationale)
        if proposal.status != Status.UNKNOWN:
            raise Conflict(
                "decided", f"Only an unknown outcome is settled, and this one is {proposal.status}."
            )
        status = Status.SUCCEEDED if succeeded else Status.FAILED
        outcome = f"The outcome was unknown, and {user} settled it as {status}: {rationale}"
        endings.end(
            proposal,
            status,
            outcome,
            actor=user.username,
            event="action.settled",
            rationale=rationale,
            settled_as=status,
        )
    return proposal
