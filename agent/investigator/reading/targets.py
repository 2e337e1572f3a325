"""Which service or incident a request is about: the one that it names, or the one that the conversation implies."""

import re
from dataclasses import replace

from agent.investigator.reading.questions import BY_NAME, ON_INCIDENTS
from agent.investigator.reading.subjects import INCIDENT, Message
from agent.investigator.request import Context, Installation, Request


def with_target(request: Request, message: Message, known: Installation, context: Context) -> Request:
    intent = request.intent
    about = BY_NAME[intent].about if intent else "either"
    if intent == "doubt":
        return _doubt(request, message, context)
    if intent == "tried" and not request.verb and "last time" in message.plain:
        return with_implied(replace(request, intent="remedy"), message, context, "incident")
    if intent == "changes" and not request.has(INCIDENT):  # an incident that only dates the period
        message = replace(message, incidents=[])
    is_named = message.services or message.incidents
    if not is_named and (unnamed := _without_a_name(request, context)):
        return unnamed
    is_general = (
        about == "all"
        and not request.has("it")
        and not (intent == "incidents" and "similar" in message.plain)
    )
    if about == "nothing" or (not is_named and (is_general or (intent == "runbook" and request.text))):
        return request
    if intent == "catchup" and not (is_named or request.has("it")):
        return replace(request, incident="" if request.has("all", "incidents") else context.page)
    if intent == "impact":
        about = "incident" if request.verb in ON_INCIDENTS else "service"
    aimed = with_implied(request, message, context, about)
    if (
        intent in ("who", "tried", "waiting")
        or request.verb in ON_INCIDENTS
        or aimed.service
        or aimed.incident
    ):
        return aimed
    return aimed if intent == "changes" and len(known.unresolved) > 1 else replace(aimed, incident=known.live)


def _without_a_name(request: Request, context: Context) -> Request | None:
    """The questions that mean something else when they name no service and no incident."""
    intent = request.intent
    if intent == "overview" and context.page and request.meanings <= {"status", "summary", "situation"}:
        return replace(request, intent="catchup", incident=context.page)
    if intent in ("logs", "patterns") and request.has("services", "everywhere"):
        return replace(request, intent="everywhere" if _is_a_sweep(request) else "")
    if intent == "assignee" and request.person and not request.has("it"):
        return replace(request, intent="incidents")
    if intent == "waiting" and context.page and request.has("past"):
        return replace(request, incident=context.page)
    return None


def _is_a_sweep(request: Request) -> bool:
    """It gives the commonest error of a few services, and neither counts nor compares them."""
    compares = request.has("worst") and not request.has("all", "everywhere")
    is_narrower = request.text or request.has("new", "when", "start", "count", "LIMIT")
    return request.level == "error" and not (compares or is_narrower)


def _doubt(request: Request, message: Message, context: Context) -> Request:
    """The service that it names is a suspect in the case at hand, and not a new case."""
    if len(message.incidents) > 1:
        return replace(with_named(request, message), intent="")
    if len(message.services) > 1:
        is_last = re.search(r"\b(because of|due to|caused by|is it)\b", message.plain)
        suspect, case, *more = reversed(message.services) if is_last else message.services
        return replace(request, intent="" if more else "doubt", service=case, text=suspect)
    suspect = next(iter(message.services), request.text)
    if incident := next(iter(message.incidents), context.incident or context.page):
        return replace(request, incident=incident, text=suspect)
    return replace(request, service=context.service, text=suspect)


def with_team(request: Request, message: Message, known: Installation) -> Request:
    """The same question of each of its services."""
    named = with_named(request, replace(message, services=known.teams[request.values["TEAM"]]))
    return replace(named, intent="status") if request.intent == "owner" else named


def with_named(request: Request, message: Message) -> Request:
    service, incident = (next(iter(each), "") for each in (message.services, message.incidents))
    return replace(
        request, service=service, incident=incident, others=[*message.services[1:], *message.incidents[1:]]
    )


def with_implied(request: Request, message: Message, context: Context, prefers: str) -> Request:
    """On an incident's page, that is the incident meant, unless the message says "it" or "that" of another."""
    if message.services or message.incidents:
        return with_named(request, message)
    plain = message.plain
    if found := re.search(r"\b(?:that|this|the|same) (service|incident)\b", plain):
        prefers = found[1]
    points_back = re.search(r"\b(it|its|that)\b", plain)
    if context.page and (
        re.search(r"\bthis\b(?! service)|\bthe incident\b", plain)
        or (prefers == "incident" and not points_back)
    ):
        return replace(request, incident=context.page)
    if prefers not in ("service", "incident"):
        prefers = "incident" if context.incident_is_newer else "service"
    incident = context.incident or context.page
    if incident and (prefers == "incident" or not context.service):
        return replace(request, incident=incident)
    return replace(request, service=context.service)
