"""What waits for a person, sorted for one of them, in a fixed number of queries.

It goes by the service that each proposal is filed under. A team's tool can name more, so `rules` has the last word.
"""

from dataclasses import dataclass

from django.db.models import BooleanField, Case, Count, Exists, OuterRef, Q, When

from accounts.models import User
from approvals import queries
from approvals.models import Decision, Proposal, Requester, Status
from incidents.queries import services


@dataclass(frozen=True)
class Pile:
    first: list[Proposal]  # the soonest to expire
    count: int


@dataclass(frozen=True)
class Awaiting:
    mine: Pile  # to sign or to settle
    others: Pile


def _mine(user: User) -> Q:
    teams = {team.name.lower() for team in user.teams.all()}
    rules = {one.pk: one.settings.approval for one in services(user).filter(config__has_key="approval")}
    closed = [pk for pk, rule in rules.items() if rule.teams and teams.isdisjoint(map(str.lower, rule.teams))]
    lenient = [pk for pk, rule in rules.items() if rule.self_approval]
    asked, decided = (
        Exists(model.objects.filter(proposal=OuterRef("pk"), user=user)) for model in (Requester, Decision)
    )
    may_sign = (Q(service__in=lenient) | ~asked) & ~decided
    return ~Q(service__in=closed) & (Q(status=Status.UNKNOWN) | may_sign)


def of(user: User, *, shown: int) -> Awaiting:
    mine = [When(_mine(user), then=True)] if user.is_approver else []
    waiting = queries.waiting(user).annotate(mine=Case(*mine, default=False, output_field=BooleanField()))
    counts = dict(waiting.order_by().values_list("mine").annotate(Count("pk")))
    ordered = waiting.order_by("expires_at", "pk")
    return Awaiting(
        *(Pile(list(ordered.filter(mine=side)[:shown]), counts.get(side, 0)) for side in (True, False))
    )
