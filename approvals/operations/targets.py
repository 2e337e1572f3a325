"""What operations share about the services and incidents that they act on."""

from collections.abc import Iterable

from accounts.models import User
from approvals.operations.base import Choices, Json
from core.errors import Refusal
from core.text import shorten
from incidents import queries
from incidents.models import Service, incident_number

MAX_CHOICES = 200


def most_guarded(services: Iterable[Service]) -> Service | None:
    """The one to file a proposal under, since a proposal is hidden with its one service."""
    services = list(services)
    if len({one.owner_id for one in services if one.restricted}) > 1:
        raise Refusal("invalid", "One proposal cannot concern the restricted services of two teams.")
    return min(services, key=lambda one: not one.restricted, default=None)


def open_incidents(user: User, arguments: Json) -> Choices:
    """For a form. One that is already chosen is the only choice."""
    chosen = queries.incidents(user).filter(number=incident_number(arguments.get("incident_id", "")) or 0)
    listed = chosen or queries.open_incidents(user)[:MAX_CHOICES]
    return [(one.id, f"{one.id} {shorten(one.title, 80)}") for one in listed]
