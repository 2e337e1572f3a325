"""An incident's shared conversation: who may read it. `Turn.viewer` says what it may read."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from accounts.models import User
from agent.models import Conversation, Turn
from incidents import queries as incidents
from incidents.models import Incident, Service


def note_exposure(turn: Turn) -> None:
    """Records which restricted services a turn can read, so that a later owning team cannot read their data here."""
    if turn.conversation.shared:
        turn.conversation.exposed.add(*incidents.services(turn.viewer).filter(restricted=True))


def readable_by(user: User) -> QuerySet[Conversation]:
    incidents.require_reader(user)
    shared = Conversation.objects.filter(shared=True)
    if user.is_admin:
        return shared
    hidden = Service.objects.filter(restricted=True, exposed_to=OuterRef("pk"))
    hidden = hidden.exclude(owner__in=user.teams.all())
    return shared.filter(_theirs(user, "incident__service__"), ~Exists(hidden))


def incidents_of(user: User) -> QuerySet[Incident, int]:
    """The numbers of the incidents that this person's teams own, or that no team owns, in no order."""
    services = list(Service.objects.filter(_theirs(user)).values_list("pk", flat=True))
    found = Incident.objects.filter(Q(service=None) | Q(service__in=services))
    return found.order_by().values_list("number", flat=True)


def _theirs(user: User, path: str = "") -> Q:
    return Q(**{f"{path}owner": None}) | Q(**{f"{path}owner__in": user.teams.all()})
