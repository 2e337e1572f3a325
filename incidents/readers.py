"""Keeps restricted services' names out of an incident or proposal, which all who see its service can read."""

from django.db.models import Q, QuerySet

from accounts.models import User
from incidents import queries
from incidents.models import Service


def hidden_from_some(service: Service | None) -> set[str]:
    """The restricted services that someone who may see this one may not see."""
    restricted = Service.objects.filter(restricted=True)
    if service and service.restricted:
        restricted = restricted.exclude(owner=service.owner_id)
    return queries.names_of(restricted)


def given_away(user: User, service: Service | None, value: object) -> set[str]:
    """The restricted services that this text names, and that this person may see but some readers may not."""
    theirs = queries.services(user, retired=True).filter(name__in=hidden_from_some(service))
    return queries.spoken_of(queries.names_of(theirs), value)


def limited_to(service: Service | None) -> int | None:
    """The team that, with admins, alone may see the service's incidents. None if everyone may."""
    return service.owner_id if service and service.restricted else None


def may_hold(holder: Service | None, service: Service | None) -> bool:
    """Whether an incident of `holder` can hold what belongs to `service`, and show it to nobody new."""
    return limited_to(service) in (None, limited_to(holder))


def people(service: Service | None) -> QuerySet[User]:
    """The active people who may see the service's incidents."""
    reads = Q(is_engineer=True) | Q(is_approver=True) | Q(is_auditor=True) | Q(is_admin=True)
    found = User.objects.filter(reads, is_active=True, is_system=False).order_by("username")
    team = limited_to(service)
    return found.filter(Q(is_admin=True) | Q(teams=team)).distinct() if team else found
