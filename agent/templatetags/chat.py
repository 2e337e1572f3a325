"""Shows a conversation inside a page: its panel, its findings and its answers."""

from datetime import datetime
from typing import Any

from django import template

from accounts.models import User
from agent.chat import commands, queries, sharing, suggestions, thread
from agent.checking import citations, provenance
from agent.findings.views import card
from agent.models import Answer, Conversation, ToolCall, Turn
from agent.tools import registry
from agent.tools.tool import BUILT_IN
from approvals import queries as approvals
from approvals.models import Proposal, Status
from core.web import charts
from incidents.changes.queries import chart_events
from incidents.models import Incident

register = template.Library()


@register.simple_tag
def chat_topic(user: User, incident: Incident) -> str:
    conversation = thread.conversation_of(user, incident) if user.is_engineer else None
    return conversation.topic if conversation else incident.topic


@register.inclusion_tag("agent/parts/panel.html")
def chat_panel(user: User, incident: Incident) -> dict[str, Any]:
    """The automatic investigation is shown as the findings, so the panel starts after it."""
    conversation = thread.conversation_of(user, incident)
    if conversation is None:
        return {"incident": incident, "suggestions": suggestions.for_incident(user, incident)}
    first = conversation.turns.first()
    start = first.pk + 1 if first and first.author.is_system else 0
    return {"incident": incident, **thread.page_context(user, conversation, start)}


def _own_diagnosis(user: User, incident: Incident) -> Answer | None:
    """The last answer of this engineer's latest diagnosis, in the incident's chat panel."""
    conversation = thread.conversation_of(user, incident) if user.is_engineer else None
    ranked = ToolCall.objects.filter(tool="rank_causes", result__incident=incident.id)
    turns = ranked.filter(turn__conversation=conversation).values("turn")
    return Answer.objects.filter(turn__in=turns).last() if conversation else None


def _investigation(user: User, incident: Incident) -> dict[str, Any]:
    """What the agent said. Later talk, and the news that a proposal expired, do not replace it."""
    if conversation := sharing.readable_by(user).filter(incident=incident).first():
        answers = Answer.objects.filter(turn__conversation=conversation, turn__resumes=None)
        answer = answers.order_by("turn_id", "-id").first()
    elif answer := _own_diagnosis(user, incident):
        conversation = answer.turn.conversation
    else:
        return {"withheld": incident.conversations.filter(shared=True).exists()}
    return {
        "conversation": conversation,
        "status": queries.status(conversation),
        "turn": answer.turn if answer else conversation.turns.first(),
        "answer": answer,
    }


def _chart_events(user: User, ranking: dict[str, Any]) -> list[charts.Event]:
    if not (chart := ranking.get("chart")):
        return []
    since, until = (datetime.fromisoformat(chart[edge]) for edge in ("since", "until"))
    return chart_events(user, ranking["causes"][0]["service"], since, until)


def _pending(user: User, remedy: dict[str, Any]) -> Proposal | None:
    pending = approvals.proposals(user).filter(status=Status.PENDING)
    return pending.filter(action=remedy["action"], arguments=remedy["arguments"]).first()


@register.inclusion_tag("agent/parts/findings.html")
def findings(user: User, incident: Incident, at_top: list[Proposal]) -> dict[str, Any]:
    """Each action is offered once: at the page's top while it waits, or on the card, or in the list below that."""
    shown = card(user, incident)
    waiting = [(each.action, each.arguments.get("name")) for each in at_top if each.status == Status.PENDING]
    remedy = shown.finding.remedy if shown.finding and shown.remedy_url else None
    offered = [(remedy["action"], remedy["arguments"].get("name"))] if remedy else []
    is_proposed = any(each in waiting for each in offered)
    return {
        "user": user,
        "incident": incident,
        "card": shown,
        "chart_events": _chart_events(user, shown.finding.ranking) if shown.finding else [],
        "is_proposed": is_proposed,
        "for_another": _pending(user, remedy) if remedy and not is_proposed else None,
        "shown_elsewhere": waiting + offered,
    } | _investigation(user, incident)


@register.filter
def with_links(answer: Answer) -> str:
    page = Conversation(pk=answer.turn.conversation_id).get_absolute_url()
    return citations.linked(answer.text, page=page, calls=answer.calls_before)


@register.filter
def is_the_answer(call: ToolCall, turn: Turn) -> bool:
    """A built-in read that was asked for by a command answers with its card."""
    command, tool = commands.command_in(turn.text), registry.tools.get(call.tool)
    return bool(command and tool and command.name.lower() == tool.name and tool.source == BUILT_IN)


@register.filter
def record_line(answer: Answer) -> str:
    return provenance.for_answer(answer).line
