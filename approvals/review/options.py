"""What one person can do about a proposal just now, for the page and the API. `decisions` has the last word."""

from dataclasses import dataclass, field

from accounts.models import User
from approvals import blockers, rules, transitions
from approvals.models import REPEATABLE, UNSTARTED, Decision, Proposal, Status
from approvals.review import steps
from approvals.rules import Tally
from core.errors import Conflict

MAX_SIGNERS_NAMED = 10


@dataclass(frozen=True)
class Options:
    may: list[str]  # as the API's routes are named
    why_not: str = ""  # why this person may not sign
    signatures: int = 0
    quorum: int = 0
    awaited: list[User] = field(default_factory=list)
    steering: list[str] = field(default_factory=list)  # who is held back by it, and until when
    differences: list[str] = field(default_factory=list)
    blocker: Conflict | None = None
    shortage: str = ""


def may(user: User, tally: Tally) -> list[str]:
    status = tally.proposal.status
    if status == Status.PENDING:
        allowed = {
            "approve": not (tally.against_signing(user) or tally.against_repeating(user)),
            "reject": not tally.against_refusing(user),
            "confirm": tally.awaits_confirmation(user),
            "withdraw": any(one.user == user and not one.withdrawn for one in tally.requests),
            "break-glass": not tally.against_breaking_glass(user),
        }
    else:
        unreviewed = any(one.break_glass and not one.reviewed_by for one in tally.decisions)
        allowed = {
            "stop": steps.can_be_stopped(tally.proposal) and not tally.against_stopping(user),
            "settle": status == Status.UNKNOWN and not tally.against_approver(user),
            "review": unreviewed and not tally.against_reviewing(user),
            "afresh": status in REPEATABLE and user.is_engineer,
        }
    return [name for name, is_allowed in allowed.items() if is_allowed]


def decisions(tally: Tally) -> list[Decision]:
    """With `not_counted` as of now, until the proposal starts or ends. After that it is history."""
    if tally.proposal.status in UNSTARTED:
        for decision in tally.decisions:
            decision.not_counted = tally.not_counted(decision)
    return tally.decisions


def for_user(user: User, proposal: Proposal) -> Options:
    user, tally = rules.people().get(pk=user.pk), rules.tally(proposal)
    if proposal.status != Status.PENDING:
        return Options(may(user, tally))
    refusal = tally.against_signing(user) or tally.against_repeating(user)
    return Options(
        may=may(user, tally),
        why_not=refusal.detail if refusal else "",
        signatures=len(tally.signers),
        quorum=tally.rules.quorum,
        awaited=tally.awaited()[:MAX_SIGNERS_NAMED],
        steering=list(tally.held_back.values()),
        differences=transitions.staleness(proposal),
        blocker=blockers.blocker(proposal),
        shortage=tally.shortage(),
    )
