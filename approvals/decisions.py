"""Signing, refusing, stopping, reviewing and settling. Each is one transaction that checks, changes and records."""

from collections.abc import Callable
from typing import Any

from accounts.models import User
from approvals import (
    blockers,
    execution,
    history,
    notifying,
    proposing,
    queries,
    rules,
    transitions,
)
from approvals.models import Proposal, Status
from approvals.review import steps
from approvals.rules import Tally
from audit import rationales
from audit.recording import audited
from core.errors import Conflict, Refusal
from core.web import live

Rule = Callable[[Tally, User], Refusal | None]


def _check(rule: Rule, user: User, proposal: Proposal) -> None:
    """The person is read again, since their rights may have changed while the request was on its way."""
    if refusal := rule(rules.tally(proposal), rules.people().get(pk=user.pk)):
        raise refusal


def approve(pk: int, *, user: User, rationale: str, digest: str) -> Proposal:
    return _decide(pk, user, rationale, digest, Tally.against_signing, _sign)


def break_glass(pk: int, *, user: User, rationale: str, digest: str) -> Proposal:
    """One person runs it alone. This waives the second person and the quorum, and nothing else."""
    return _decide(pk, user, rationale, digest, Tally.against_breaking_glass, _sign_alone)


def _decide(
    pk: int,
    user: User,
    rationale: str,
    digest: str,
    rule: Rule,
    sign: Callable[[Proposal, User, str], None],
) -> Proposal:
    proposal = queries.proposal(user, pk)
    _check(rule, user, proposal)
    rationale = rationales.clean(rationale)
    rules.check_pending(proposal)
    proposing.refresh_health(proposal)
    with audited():
        proposal = queries.proposal(user, pk)
        transitions.end_if_out_of_date(proposal)
        if proposal.status == Status.PENDING:
            _check(rule, user, proposal)
            if digest != proposal.digest:
                detail = "That digest is not this proposal's. Read it again, and sign what you see."
                raise Conflict("wrong_digest", detail)
            if blocker := blockers.blocker(proposal):
                raise blocker
            sign(proposal, user, rationale)
            return proposal
    # Raised out here, so that an ending that was just found stays recorded.
    raise rules.not_pending(proposal)


def _store(proposal: Proposal, user: User, rationale: str, *, alone: bool) -> dict[str, Any]:
    """Stores a signature, and returns what its audit entry says of it."""
    given = {"rationale": rationale, "self_approval": rules.tally(proposal).is_self_approval(user)}
    proposal.decisions.create(user=user, approved=True, break_glass=alone, **given)
    return {"actor": user.username, **given}


def _sign(proposal: Proposal, user: User, rationale: str) -> None:
    if refusal := rules.tally(proposal).against_repeating(user):
        raise refusal
    signature = _store(proposal, user, rationale, alone=False)
    if rules.tally(proposal).is_authorised:
        execution.start(proposal, **signature)
    else:
        history.note("proposal.signed", proposal, **signature)


def _sign_alone(proposal: Proposal, user: User, rationale: str) -> None:
    signature = _store(proposal, user, rationale, alone=True)
    history.note("proposal.break_glass", proposal, **signature)
    notifying.tell(notifying.BREAK_GLASS, proposal)
    live.announce(live.BANNERS)
    execution.start(proposal, **signature)


def review(pk: int, *, user: User, rationale: str) -> Proposal:
    """Someone else signs off a break-glass, which takes it from the review list."""
    with audited():
        proposal = queries.proposal(user, pk)
        _check(Tally.against_reviewing, user, proposal)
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
        _check(Tally.against_refusing, user, proposal)
        rationale = rationales.clean(rationale)
        transitions.end_if_out_of_date(proposal)
        if proposal.status == Status.PENDING:
            proposal.decisions.create(user=user, approved=False, rationale=rationale)
            outcome = f"{user} refused it, so nothing was run: {rationale}"
            transitions.end(proposal, Status.REJECTED, outcome, actor=user.username, rationale=rationale)
            return proposal
    raise rules.not_pending(proposal)


def stop(pk: int, *, user: User) -> Proposal:
    """No further step of a signed plan begins. One that has begun finishes."""
    with audited():
        proposal = queries.proposal(user, pk)
        _check(Tally.against_stopping, user, proposal)
        if not steps.can_be_stopped(proposal):
            raise Conflict("decided", "This is no signed plan with a step that has yet to begin.")
        execution.stop(proposal, f"{user} stopped it.", actor=user.username)
    return queries.proposal(user, pk)


def settle(pk: int, *, user: User, succeeded: bool, rationale: str) -> Proposal:
    """A person says what became of an execution whose outcome is unknown. Nothing runs."""
    with audited():
        proposal = queries.proposal(user, pk)
        _check(Tally.against_approver, user, proposal)
        rationale = rationales.clean(rationale)
        if proposal.status != Status.UNKNOWN:
            raise Conflict(
                "decided", f"Only an unknown outcome is settled, and this one is {proposal.status}."
            )
        found = Status.SUCCEEDED if succeeded else Status.FAILED
        said = f"The outcome was unknown, and {user} settled it as {found}: {rationale}"
        status, outcome = execution.settle(proposal, found, said)
        step: dict[str, Any] = {"step": proposal.execution.step, "ended": {"status": found, "outcome": said}}
        transitions.end(
            proposal,
            status,
            outcome,
            actor=user.username,
            event="action.settled",
            rationale=rationale,
            settled_as=status,
            **(step if proposal.is_plan else {}),
        )
    return proposal
