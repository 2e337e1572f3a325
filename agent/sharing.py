"""An incident's shared conversation: who may read it. `Turn.viewer` says what it may read."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from accounts.models import User
from agent.models import Conversation, Turn
from incidents import queries as incidents
from incidents.models import Service


def note_exposure(turn: Turn) -> None:
    """As a turn starts. Should the service change hands, its new team must not inherit these services' data."""
    if turn.conversation.shared:
        turn.conversation.exposed.add(*incidents.services(turn.viewer).filter(restricted=True))


def readable_by(user: User) -> QuerySet[Conversation]:
    incidents.require_reader(user)
    shared = Conversation.objects.filter(shared=True)
    if user.is_admin:
        return shared
    teams = user.teams.all()
    hidden = Service.objects.filter(restricted=True, exposed_to=OuterRef("pk")).exclude(owner__in=teams)
    theirs = Q(incident__service__owner=None) | Q(incident__service__owner__in=teams)
    return shared.filter(theirs, ~Exists(hidden))
