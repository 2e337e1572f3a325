"""Proposals, as one person may see them."""

from django.db.models import QuerySet
from django_filters import CharFilter, FilterSet

from accounts.models import User
from approvals.models import Proposal, Status
from core.errors import NotFound
from core.filters import OneOf
from incidents.queries import visible_to


def proposals(user: User) -> QuerySet[Proposal]:
    return Proposal.objects.filter(visible_to(user)).select_related("service", "incident", "requested_by")


def waiting(user: User) -> QuerySet[Proposal]:
    """Those that need a person: to sign them, or to settle them."""
    return proposals(user).filter(status__in=[Status.PENDING, Status.UNKNOWN]).defer("evidence")


def proposal(user: User, pk: int) -> Proposal:
    if found := proposals(user).filter(pk=pk).first():
        return found
    raise NotFound(f"There is no proposal #{pk}.")


class ProposalFilter(FilterSet):
    status = OneOf(Status.values, label="Status")
    service = CharFilter("service__name", "iexact", label="Service")
