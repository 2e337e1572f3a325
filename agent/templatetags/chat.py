from typing import Any

from django import template

from accounts.models import User
from agent.chat import suggestions, thread
from incidents.models import Incident

register = template.Library()


@register.simple_tag
def chat_topic(user: User, incident: Incident) -> str:
    conversation = thread.beside(user, incident) if user.is_engineer else None
    return conversation.topic if conversation else incident.topic


@register.inclusion_tag("agent/parts/panel.html")
def chat_panel(user: User, incident: Incident) -> dict[str, Any]:
    """An automatic investigation stands beside the panel, as the findings, so the panel starts after it."""
    conversation = thread.beside(user, incident)
    if conversation is None:
        return {"incident": incident, "suggestions": suggestions.for_incident(user, incident)}
    first = conversation.turns.first()
    start = first.pk + 1 if first and first.author.is_system else 0
    return {"incident": incident, **thread.page_context(user, conversation, start)}
