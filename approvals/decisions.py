"""Signing, refusing and settling. Each is one transaction that checks, changes and records."""

from accounts.models import User
from approvals import endings, execution, history, queries, rules
from approvals.models import Proposal, Status
from audit.recording import audited
from core.errors import Conflict
from incidents import health


def approve(pk: int, *, user: User, rationale: str, digest: str) -> Proposal:
    proposal = queries.proposal(user, pk)
    rules.check_signer(user, proposal)
    rationale = rules.clean_rationale(rationale)
    rules.check_pending(proposal)
    if proposal.service:
        health.refresh(proposal.service)
    with audited():
        proposal = queries.proposal(user, pk)
        endings.end_if_out_of_date(proposal)
        if proposal.status == Status.PENDING:
            _sign(proposal, user, rationale, digest)
            return proposal
    # Raised out here, so that an ending that was just found stays recorded.
    raise rules.not_pending(proposal)


def _sign(proposal: Proposal, user: User, rationale: str, digest: str) -> None:
    rules.check_signer(user, proposal)
    rules.check_not_signed(user, proposal)
    if digest != proposal.digest:
        raise Conflict(
            "wrong_digest", "That digest is not this proposal's. Read it again, and sign what you see."
        )
    rules.check_nothing_running(proposal.lock_key)
    own = proposal.requesters.filter(user=user).exists()
    proposal.decisions.create(user=user, approved=True, rationale=rationale, self_approval=own)
    if rules.signatures(proposal) < rules.rules_for(proposal).quorum:
        history.note("proposal.signed", proposal, actor=user.username, rationale=rationale, self_approval=own)
    else:
        execution.start(proposal, actor=user.username, rationale=rationale, self_approval=own)


def reject(pk: int, *, user: User, rationale: str) -> Proposal:
    with audited():
        proposal = queries.proposal(user, pk)
        rules.check_signer(user, proposal)
        rationale = rules.clean_rationale(rationale)
        rules.check_pending(proposal)
        proposal.decisions.create(user=user, approved=False, rationale=rationale)
        outcome = f"{user} refused it, so nothing was run: {rationale}"
        endings.end(proposal, Status.REJECTED, outcome, actor=user.username, rationale=rationale)
    return proposal


def settle(pk: int, *, user: User, succeeded: bool, rationale: str) -> Proposal:
    """A person says what became of an execution whose outcome is unknown. Nothing runs."""
    with audited():
        proposal = queries.proposal(user, pk)
        rules.check_approver(user, proposal)
        rationale = rules.clean_rationale(rationale)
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
