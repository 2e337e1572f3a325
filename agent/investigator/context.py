"""What "it" means. Taken from what people wrote and which calls were made, never from the text of a result."""

import re
from dataclasses import replace
from typing import Any

from agent.investigator import orders, subjects
from agent.investigator.understanding import Context
from agent.model_choice import BUILT_IN
from agent.models import Answer, ToolCall, Turn

MAX_TURNS = 30

# A paragraph of its own, which quoted text never is.
_OFFER = re.compile(r"\n\nSay “((?:restart|resolve|investigate) [\w.-]+)”[^\n]*\Z")


def before(turn: Turn, services: list[str]) -> Context:
    incident = turn.conversation.incident
    context = Context(incident=incident.id if incident else "", incident_is_newer=bool(incident))
    earlier = turn.conversation.turns.exclude(pk=turn.pk).filter(state=Turn.State.DONE)
    for each in reversed(earlier.prefetch_related("calls").order_by("-id")[:MAX_TURNS]):
        message = subjects.read(each.text, services)
        if message.incidents:  # a newly named incident replaces the earlier service
            context = replace(context, service="")
        context = _with_subjects(context, message.services, message.incidents)
        if orders.tells_of_a_restart(message.plain):
            context = replace(
                context, restarted=(*context.restarted, *(message.services or [context.service]))
            )
        for call in each.calls.all():
            if not call.parent_id:
                context = _after(context, call)
        if orders.forbids_proposing(message.plain):
            context = replace(context, no_proposals=True)
    return replace(context, offer=_offer(turn))


def _offer(turn: Turn) -> str:
    """Only from its own last answer, and only one that was there to be read when the message was sent."""
    last = Answer.objects.filter(turn__conversation=turn.conversation_id).exclude(turn=turn).last()
    if not last or last.model != BUILT_IN or last.created_at > turn.created_at:
        return ""
    found = _OFFER.search(last.text)
    return found[1] if found else ""


def _with_subjects(context: Context, services: list[str], incidents: list[str]) -> Context:
    """After several were named, "it" means none of them."""
    service, incident = (found[0] if len(found) == 1 else "" for found in (services, incidents))
    if incidents == [context.incident] and not services:
        return replace(context, incident_is_newer=True)
    if incidents:
        return replace(context, service=service, incident=incident, incident_is_newer=True)
    if services and service != context.service:
        return replace(context, service=service, incident="", incident_is_newer=False)
    return context


def _after(context: Context, call: ToolCall) -> Context:
    result: dict[str, Any] = {} if call.code else call.result or {}
    if call.code == "not_found" and call.tool != "get_runbook":
        return replace(context, service="", incident="")
    if call.tool == "list_incidents" and "incidents" in result:
        unresolved = [each["id"] for each in result["incidents"] if each["status"] != "resolved"]
        return _with_subjects(context, [], unresolved)
    if call.tool == "get_incident" and "incident" in result:
        return _with_subjects(context, [], [result["incident"]["id"]])
    if call.tool == "rank_causes" and "causes" in result:
        cause = result["causes"][0]["service"] if result["causes"] else result["service"]
        incident = result["incident"] or ""
        return replace(context, service=cause or "", incident=incident, incident_is_newer=bool(incident))
    if call.tool == "restart_service" and call.proposal_id:
        return replace(context, service=str(call.arguments["name"]).strip().lower())
    return context
