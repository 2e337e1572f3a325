"""What waits for a person, sorted for one of them."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import prefetch_related_objects
from django.template.defaultfilters import pluralize

from accounts.models import User
from approvals import queries, rules
from approvals.models import Proposal, Status
from approvals.review import options


@dataclass(frozen=True)
class Pile:
    first: list[Proposal]  # the soonest to expire
    count: int


@dataclass(frozen=True)
class Awaiting:
    mine: Pile  # to sign or to settle
    others: Pile


def judged(user: User, proposals: Iterable[Proposal]) -> dict[Proposal, list[str]]:
    """What this person may do about each. Also sets its `signed_so_far`, and a `notice` of any steering."""
    prefetch_related_objects([user], "teams")
    found = {}
    for tally in rules.tallies(list(proposals)):
        proposal = tally.proposal
        found[proposal] = options.may(user, tally)
        if proposal.status == Status.PENDING:
            proposal.notice = " ".join(tally.held_back.values())
            quorum, names = tally.rules.quorum, ", ".join(map(str, tally.signers))
            count = f"{len(tally.signers)} of {quorum} signature{pluralize(quorum)}"
            proposal.signed_so_far = f"{count} ({names})" if names else count
    return found


def awaiting(user: User, *, shown: int) -> Awaiting:
    mine: list[Proposal] = []
    others: list[Proposal] = []
    for proposal, may in judged(user, queries.waiting(user).order_by("expires_at", "pk")).items():
        (mine if {"approve", "settle"}.intersection(may) else others).append(proposal)
    return Awaiting(*(Pile(pile[:shown], len(pile)) for pile in (mine, others)))
