"""What a page shows of a conversation."""

from typing import Any

from accounts.models import User
from agent.chat import queries, suggestions, turns
from agent.models import Conversation, ToolCall, Turn
from approvals.models import Status
from incidents.models import Incident
from incidents.queries import incidents


def _may_change(turn: Turn) -> bool:
    proposals = [call.proposal for call in turn.calls.all() if call.proposal]
    return turn.state != Turn.State.DONE or any(
        one.is_under_way or one.status == Status.UNKNOWN for one in proposals
    )


def _suggested(user: User, conversation: Conversation) -> list[str]:
    viewer = Turn(conversation=conversation, author=user).viewer
    if incident := incidents(viewer).filter(pk=conversation.incident_id or 0).first():
        return suggestions.for_incident(viewer, incident)
    return suggestions.in_general(viewer)


def page_context(user: User, conversation: Conversation, start: int = 0) -> dict[str, Any]:
    """The turns from `start` on, split where they may still change. Only that tail is ever fetched again."""
    status = queries.status(conversation)
    rows = list(queries.turns(conversation).filter(pk__gte=start))
    split = next((index for index, turn in enumerate(rows) if _may_change(turn)), max(len(rows) - 1, 0))
    numbers = queries.call_numbers(conversation.pk)
    shown = [
        (turn, [(step, isinstance(step, ToolCall) and numbers[step.pk]) for step in queries.steps(turn)])
        for turn in rows
    ]
    last = rows[-1] if rows else conversation.turns.last()
    return {
        "conversation": conversation,
        "settled": shown[:split],
        "tail": shown[split:],
        "start": rows[split].pk if rows else start,
        "status": status,
        "may_retry": last
        and last.ending in (Turn.Ending.FAILED, Turn.Ending.STOPPED)
        and turns.may_retry(last, user),
        "suggestions": [] if rows or status == "working" else _suggested(user, conversation),
    }


def conversation_of(user: User, incident: Incident) -> Conversation | None:
    """The one shown on an incident's page: its shared investigation, or else this engineer's latest about it."""
    return queries.conversations(user).filter(incident=incident).order_by("-shared", "-created_at").first()
