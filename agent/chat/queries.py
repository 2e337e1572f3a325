"""Conversations, as one person may see them."""

from uuid import UUID

from django.conf import settings
from django.db.models import Prefetch, Q, QuerySet

from accounts.models import Role, User
from agent.chat import sharing
from agent.models import Answer, Conversation, ToolCall, Turn
from core.errors import NotFound

FEW = 500


def conversations(user: User) -> QuerySet[Conversation]:
    user.require(Role.ENGINEER)
    theirs = Conversation.objects.filter(owner=user, shared=False) | sharing.readable_by(user)
    return theirs.select_related("incident")


def parts(user: User) -> list[Q]:
    """How to page through `conversations`: the private ones by their owner, and the shared ones by time.

    A team with few incidents has its shared ones looked up by incident. Otherwise its first page would scan
    every other team's, which takes about eight times as long at 100,000 incidents.
    """
    shared = Q(shared=True)
    if not user.is_admin and len(numbers := sharing.incidents_of(user)[: FEW + 1]) <= FEW:
        shared &= Q(incident__in=list(numbers))
    return [Q(owner=user, shared=False), shared]


def conversation(user: User, id_: UUID) -> Conversation:
    user.require(Role.ENGINEER)
    # Asked in two steps, since the rule for shared ones takes several times as long to put into SQL.
    for found in Conversation.objects.filter(pk=id_).select_related("incident"):
        if sharing.readable_by(user).filter(pk=id_).exists() if found.shared else found.owner_id == user.pk:
            return found
    raise NotFound("There is no such conversation.")


def unfinished(conversation: Conversation) -> QuerySet[Turn]:
    return conversation.turns.exclude(state=Turn.State.DONE)


def _will_start(conversation: Conversation) -> bool:
    return bool(settings.AGENT_AUTO_INVESTIGATE and conversation.incident and conversation.incident.is_open)


def status(conversation: Conversation) -> str:
    # A proposal's ending makes a waiting call into a queued turn. Read in this order, one of them is seen.
    waiting = ToolCall.objects.filter(
        turn__conversation=conversation, status=ToolCall.Status.WAITING
    ).exists()
    # Likewise, an investigation that is yet to start becomes a queued turn.
    if (conversation.starts_at and _will_start(conversation)) or unfinished(conversation).exists():
        return "working"
    if conversation.turns.values_list("ending", flat=True).last() == Turn.Ending.FAILED:
        return "failed"
    return "waiting_approval" if waiting else "idle"


def turns(conversation: Conversation) -> QuerySet[Turn]:
    """With all that `steps` needs. Calls that tools made for themselves are left out."""
    # Proposals are few and wide, so they are fetched only where there are some, and not joined.
    return conversation.turns.select_related("author").prefetch_related(
        "answers",
        Prefetch("calls", ToolCall.objects.filter(parent=None)),
        *(f"calls__proposal__{part}" for part in ("service", "executions", "decisions__user")),
        "resumes__proposal__executions",
    )


def calls(conversation_id: UUID) -> QuerySet[ToolCall]:
    """The agent's own calls, in order. Those that tools made for themselves are left out."""
    return ToolCall.objects.filter(turn__conversation=conversation_id, parent=None)


def call_numbers(conversation_id: UUID) -> dict[int, int]:
    """What a model and its readers know each call by: its place in the conversation."""
    return {pk: number for number, pk in enumerate(calls(conversation_id).values_list("pk", flat=True), 1)}


def steps(turn: Turn) -> list[Answer | ToolCall]:
    """What the agent said and called in a turn, in order."""
    made: list[Answer | ToolCall] = [*turn.answers.all(), *turn.calls.all()]
    return sorted(made, key=lambda step: step.created_at)
