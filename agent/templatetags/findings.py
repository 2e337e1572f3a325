from typing import Any

from django import template

from accounts.models import User
from agent import queries, sharing
from agent.models import Answer
from incidents.models import Incident

register = template.Library()


@register.inclusion_tag("agent/parts/findings.html")
def findings(user: User, incident: Incident) -> dict[str, Any]:
    """The latest answer in an incident's shared conversation."""
    conversation = sharing.readable_by(user).filter(incident=incident).first()
    if conversation is None:
        return {"withheld": incident.conversations.filter(shared=True).exists()}
    return {
        "user": user,
        "conversation": conversation,
        "status": queries.status(conversation),
        "turn": conversation.turns.last(),
        "answer": Answer.objects.filter(turn__conversation=conversation).last(),
    }
