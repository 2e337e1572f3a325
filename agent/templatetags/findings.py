from typing import Any

from django import template

from accounts.models import User
from agent import queries, sharing
from agent.models import Answer, ToolCall
from approvals import queries as approvals
from approvals.models import Status
from incidents.models import Incident

register = template.Library()


@register.inclusion_tag("agent/parts/findings.html")
def findings(user: User, incident: Incident) -> dict[str, Any]:
    """What the investigation found. Later talk, and the news that a proposal expired, do not replace it."""
    conversation = sharing.readable_by(user).filter(incident=incident).first()
    if conversation is None:
        return {"withheld": incident.conversations.filter(shared=True).exists()}
    answers = Answer.objects.filter(turn__conversation=conversation, turn__resumes=None)
    answer = answers.order_by("turn_id", "-id").first()
    made = ToolCall.objects.filter(turn__conversation=conversation).exclude(proposal=None).values("proposal")
    return {
        "user": user,
        "conversation": conversation,
        "status": queries.status(conversation),
        "turn": answer.turn if answer else conversation.turns.first(),
        "answer": answer,
        "waiting": approvals.proposals(user).filter(pk__in=made, status=Status.PENDING).defer("evidence"),
    }
