"""Proposals, as one person may see them."""

from datetime import timedelta

from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet
from django.utils import timezone
from django_filters import ChoiceFilter, FilterSet

from accounts.models import Reset, User
from approvals.models import RAN, Decision, Freeze, Proposal, Requester, Status
from core.errors import NotFound
from core.web.filters import OneOf
from incidents.queries import ServiceName, visible_to
from notifications.models import Notification

FAILURES_SHOWN_FOR = timedelta(days=1)
EARLIER_REQUESTS = 20


def proposals(user: User) -> QuerySet[Proposal]:
    return Proposal.objects.filter(visible_to(user)).select_related("service", "incident", "requested_by")


def listed(user: User) -> QuerySet[Proposal]:
    """For the rows of a list."""
    requesters = Prefetch("requesters", Requester.objects.select_related("user"))
    return proposals(user).defer("evidence").prefetch_related(requesters)


def waiting(user: User) -> QuerySet[Proposal]:
    """Those that need a person: to sign them, or to settle them."""
    return listed(user).filter(status__in=[Status.PENDING, Status.UNKNOWN])


def proposal(user: User, pk: int) -> Proposal:
    if found := proposals(user).filter(pk=pk).first():
        return found
    raise NotFound(f"There is no proposal #{pk}.")


def earlier_refusal(proposal: Proposal) -> Decision | None:
    """The last refusal of the same request, unless it has run since. Whoever sees the one sees the other."""
    decided = Proposal.objects.filter(
        service=proposal.service_id,
        action=proposal.action,
        target=proposal.target,
        status__in=[Status.REJECTED, *RAN],
        pk__lt=proposal.pk,
    )
    no_reason = {"reason": None}  # a team's tool may take it as an argument
    for earlier in decided.only("arguments")[:EARLIER_REQUESTS]:
        if earlier.arguments | no_reason == proposal.arguments | no_reason:
            return earlier.decisions.filter(approved=False).select_related("user").first()
    return None


def resets(proposal: Proposal) -> QuerySet[Reset]:
    """Of the people who asked for it or decided on it, from a day before it was made until it ended."""
    theirs = Q(user__in=proposal.requesters.values("user")) | Q(user__in=proposal.decisions.values("user"))
    during = (proposal.created_at - Reset.RECENT, proposal.ended_at or timezone.now())
    return Reset.objects.filter(theirs, created_at__range=during).select_related("user", "by").order_by("pk")


def _by_break_glass(**decision: None) -> Q:
    return Q(pk__in=Decision.objects.filter(break_glass=True, **decision).values("proposal"))


def to_review(user: User) -> QuerySet[Proposal]:
    """Those run by break-glass that nobody has signed off."""
    return listed(user).filter(_by_break_glass(reviewed_by=None))


def notifications_of(proposal: Proposal) -> QuerySet[Notification]:
    """Those to a channel, and those that could be given to none."""
    wanted = Notification.about(proposal).exclude(result=Notification.Result.OBSOLETE)
    return wanted.exclude(channel="", error="")


def undelivered(user: User) -> QuerySet[Notification]:
    """Notifications that were lately given up, the newest first."""
    visible = Exists(proposals(user).filter(pk=OuterRef("subject_id")))
    failed = Notification.objects.filter(visible, subject_type="proposal", result=Notification.Result.FAILED)
    return failed.filter(started_at__gt=timezone.now() - FAILURES_SHOWN_FOR).order_by("-id")


def freezes(user: User) -> QuerySet[Freeze]:
    return Freeze.objects.filter(visible_to(user)).select_related("service")


class ProposalFilter(FilterSet):
    status = OneOf(Status.values, label="Status")
    service = ServiceName(label="Service")
    break_glass = ChoiceFilter(
        choices=[("unreviewed", "Waits for a review"), ("used", "Used")],
        method="by_break_glass",
        label="Break-glass",
        empty_label="any",
    )

    def by_break_glass(self, rows: QuerySet[Proposal], name: str, value: str) -> QuerySet[Proposal]:
        return rows.filter(_by_break_glass(reviewed_by=None) if value == "unreviewed" else _by_break_glass())
