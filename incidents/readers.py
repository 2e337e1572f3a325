"""Keeps restricted services' names out of an incident or proposal, which all who see its service can read."""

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
