from django import template

from agent.checking import citations, provenance
from agent.models import Answer, Conversation

register = template.Library()


@register.filter
def with_links(answer: Answer) -> str:
    page = Conversation(pk=answer.turn.conversation_id).get_absolute_url()
    return citations.linked(answer.text, page=page, calls=answer.calls_before)


@register.filter
def record_line(answer: Answer) -> str:
    return provenance.for_answer(answer).line
