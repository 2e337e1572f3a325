"""Reads what an engineer wants, and about what."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from agent.investigator import orders, subjects
from agent.investigator.filters import Period, filters_in, period_in
from agent.investigator.intents import SUSPECT, YES, intent_of
from agent.investigator.phrases import REPLIES
from agent.investigator.subjects import INCIDENT, ORDINARY, QUOTED, SERVICE, Message
from incidents.models import incident_id

_NOTE = re.compile(
    r"(?is)\s*(?:(?:please|ok|(?:can|could|would) you),? )*"
    r"(?:(?:add|save|make|take|leave|write|record|put)(?: an?| this| the)? note|note(?: down)?|remember|record"
    r"|(?:jot|write) down)\b(?: (?:to|on|for|in|about) (?P<about>(?:the |this |that |incident )?[\w#.-]*\w(?: \d+)?))?"
    r"(?: *[:,]| [-–—]| that\b| saying(?: that)?\b| (?=[\"“'])|\s*$)\s*(?P<text>.*)"
)
_NAME_PLACE = re.compile(
    r"\b(?:(?:status|state|health|logs?|errors|metrics|changes|deploys|oncall|incidents|notes) (?:of|for|from|in|on|to)"
    r"|investigate|diagnose|fix|into|(?:wrong|on) with|how is|why is|^is|restart(?:ing)?|tail|depends on)"
    r" (?:the )?(?:service )?([a-z0-9](?:[\w.-]*\w)?)|\b([a-z][\w.-]*\w) (?:logs|status|service)\b"
)
_ABOUT_A_SERVICE = ("impact", "tried", "logs", "patterns", "runbook")
_ABOUT_AN_INCIDENT = ("notes", "resolvable")
_TOPIC = re.compile(
    r"\b(?:for|about|on|covering|covers|matching) (?!(?:it|this|that|the (?:service|incident))\b)(.+?)[.?!]*$"
)


@dataclass(frozen=True)
class Context:
    """What the conversation has been about."""

    service: str = ""
    incident: str = ""
    incident_is_newer: bool = False
    offer: str = ""  # the request that the last answer invited
    no_proposals: bool = False  # someone has said not to restart
    restarted: tuple[str, ...] = ()  # services that someone said they had restarted


@dataclass(frozen=True)
class Request:
    intent: str  # "" when it was not understood
    service: str = ""
    incident: str = ""
    text: str = ""  # of a note, what to search runbooks for, or whom a doubt suspects
    filters: dict[str, Any] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)  # further services or incidents that were named
    period: Period | None = None
    dating_incident: str = ""  # the incident whose day the period's times are on
    restarted: tuple[str, ...] = ()


def understand(text: str, services: list[str], context: Context) -> Request:
    if note := _NOTE.fullmatch(text):
        about = subjects.read(note["about"] or "", services)
        said = re.sub(r"(?s)^[\"“']([^\"“”]*)[\"”']$", r"\1", note["text"].strip())
        return _about(Request("note", text=said), about, context, _name_in(about.plain), prefers=INCIDENT)
    message = subjects.read(text, services)
    if context.offer and YES.fullmatch(message.plain):
        return understand(context.offer, services, replace(context, offer=""))
    order = orders.order_in(message.plain) if len(text) <= subjects.MAX_READ else None
    if order and (request := _ordered(order, message, context)):
        return request
    message = subjects.correct_typos(message, services)
    return _asked(message, intent_of(message.plain, no_proposals=context.no_proposals), context)


def _name_in(words: str) -> str:
    return next(
        (word for word in words.split() if word.islower() or word.isdigit() if word not in ORDINARY), ""
    )


def _ordered(order: orders.Order, message: Message, context: Context) -> Request | None:
    """None unless there is no doubt about its target."""
    name, wanted = order.name, SERVICE if order.action == "restart" else INCIDENT
    if name in ORDINARY and name not in ("it", "that", "this", "service", "incident", "one"):
        return None
    if len(message.services) > 1 or len(message.incidents) > 1 or name == QUOTED:
        return None
    if name == SERVICE or (name != INCIDENT and wanted == SERVICE and message.services):
        message = replace(message, incidents=[])
    elif name == INCIDENT:
        message = replace(message, services=[])
    if unknown := _name_in(name):
        message = replace(message, services=[], incidents=[])
    return _about(Request(order.action), message, context, unknown, prefers=wanted)


def _asked(message: Message, intent: str, context: Context) -> Request:
    plain, named = message.plain, bool(message.services or message.incidents)
    told = (message.services or [context.service]) if orders.tells_of_a_restart(plain) else []
    request = Request(
        intent,
        filters=filters_in(message, intent),
        period=period_in(plain),
        dating_incident=next(iter(message.incidents), context.incident),
        restarted=(*context.restarted, *told),
    )
    if intent in REPLIES or intent == "services":
        return request
    if intent == "doubt":
        return _doubt(request, message, context)
    places = (first or second for first, second in _NAME_PLACE.findall(plain))
    unknown = "" if named else next(filter(None, map(_name_in, places)), "")
    if unknown in str(request.filters.get("query", "")).lower().split():
        unknown = ""
    if intent == "runbook" and not named:
        if topic := _TOPIC.search(plain):
            return replace(request, text=message.quotes[0] if QUOTED in topic[1] else topic[1])
        if slug := _name_in(re.sub(r"\b(open|get|read|find|say)\b", "", plain)):
            return replace(request, text=slug)
    refers = re.search(
        r"\b(it|its|(that|this|the|same) (service|incident|one))\b|\b(that|this)(\W*$| happened)", plain
    )
    if intent in ("overview", "history", "oncall", "changes") and not (named or unknown or refers):
        return request
    if intent == "overview":
        request = replace(request, intent="status")
    prefers = SERVICE if intent in _ABOUT_A_SERVICE else INCIDENT if intent in _ABOUT_AN_INCIDENT else ""
    return _about(request, message, context, unknown, prefers)


def _doubt(request: Request, message: Message, context: Context) -> Request:
    """The service that it names is a suspect in the case at hand, and not a new case."""
    found = re.search(SUSPECT, message.plain)
    suspect = next(iter(message.services), _name_in(found[1]) if found else "")
    if request.dating_incident:
        return replace(request, incident=request.dating_incident, text=suspect)
    return replace(request, service=context.service or next(iter(message.services), ""), text=suspect)


def _about(request: Request, message: Message, context: Context, unknown: str, prefers: str) -> Request:
    """A name that is not known is passed on, so that the tool can say so. It must never become "it"."""
    if message.services or message.incidents:
        service, incident = (next(iter(each), "") for each in (message.services, message.incidents))
        others = [*message.services[1:], *message.incidents[1:]]
        return replace(request, service=service, incident=incident, others=others)
    if unknown.isdigit():
        return replace(request, incident=incident_id(int(unknown[:9])))
    if unknown:
        return replace(request, service=unknown)
    if found := re.search(r"\b(?:that|this|the|same) (service|incident)\b", message.plain):
        prefers = found[1].upper()
    prefers = prefers or (INCIDENT if context.incident_is_newer else SERVICE)
    if context.incident and (prefers == INCIDENT or not context.service):
        return replace(request, incident=context.incident)
    return replace(request, service=context.service)
