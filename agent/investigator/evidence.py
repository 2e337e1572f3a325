"""The reads that open an investigation, made before a language model is first asked."""

from agent.investigator import context
from agent.investigator.reading import subjects
from agent.investigator.reading.vocabulary import words_of
from agent.investigator.script import Call, call
from agent.models import ToolCall, Turn

_ASKS_FOR_A_CAUSE = {"investigate", "why", "fix", "advice"}


def may_investigate(turn: Turn) -> bool:
    """Loosely, since a read too many does no harm."""
    return bool(words_of(subjects.read(turn.text, []).plain).meanings & _ASKS_FOR_A_CAUSE)


def first_reads(turn: Turn) -> list[Call]:
    """Nothing if the message has no one subject, or if it names none and the model has had a ranking."""
    known = context.installation(turn)
    message = subjects.read(turn.text, known.services)
    incidents = message.incidents
    if not (incidents or message.services):
        ranked = ToolCall.objects.filter(turn__conversation=turn.conversation_id, tool="rank_causes")
        page = turn.conversation.incident
        incidents = [page.id] if page and not ranked.exists() else []
    if len(incidents) == 1:
        return [call(tool, incident_id=incidents[0]) for tool in ("get_incident", "rank_causes")]
    if len(message.services) == 1 and not incidents:
        [name] = message.services
        return [call("get_service_status", name=name), call("rank_causes", service=name)]
    return []
