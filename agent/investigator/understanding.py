"""Reads what an engineer wants, and about what. A message with a word that is not accounted for is not understood."""

import re
from dataclasses import replace

from agent.investigator.reading import details, orders, subjects
from agent.investigator.reading.periods import period_in
from agent.investigator.reading.questions import ACTIONS, BY_NAME, ON_INCIDENTS, SUBJECTS, question_for
from agent.investigator.reading.subjects import INCIDENT, SERVICE, Message
from agent.investigator.reading.vocabulary import UNKNOWN, words_of
from agent.investigator.request import Context, Installation, Request

_NOTE = re.compile(
    r"(?is)\s*(?:(?:please|ok|(?:can|could|would) you),? )*"
    r"(?:(?:add|save|make|take|leave)(?: an?| this)? note|note(?: down)?|remember)\b"
    r"(?: (?:to|on|for) (?P<about>(?:the |this |that |incident )?[\w#.-]*\w(?: \d+)?))?"
    r"(?: *[:,]| [-–—]| that\b| saying(?: that)?\b| (?=[\"“'])|\s*$)\s*(?P<text>.*)"
)
_DESCRIBED = re.compile(r"\bthe (?:((?:[a-z\d]+ ){1,3})(?:incident|outage|one)|(sev) ?(\d)(?: incident)?)\b")
_SAME_AGAIN = re.compile(r"(and|(what|how) about|same for)\b")
# What a remark before the question may hold: "checkout is down, who is on call?"
_REMARK = SUBJECTS | {
    "bad",
    "well",
    "not",
    "alert",
    "past",
    "latency",
    "thanks",
    "commands",
    "working",
    "all",
}
# These are reads as nouns, and as orders ask for what the investigator cannot do.
_BEYOND_US = re.compile(r"(deploy|ship|push|release|page|call|wake|change) (the|SERVICE|it|this|to|v?\d)")
_OF_ONESELF = re.compile(r"(i (?:am|just|got|was)|just|sorry|customers|users|people|getting)\b")


def understand(text: str, known: Installation, context: Context) -> Request:
    if note := _NOTE.fullmatch(text):
        return _note(note["about"] or "", note["text"].strip(), known, context)
    message = subjects.read(text, known.services)
    if len(text) > subjects.MAX_READ:
        return Request("")
    if orders.YES.fullmatch(message.plain):
        return Request("unprompted")
    arguments, plain = details.of_a_write(message.plain, text)
    if (verb := orders.order_in(plain)) and (order := _order(verb, replace(message, plain=plain), context)):
        return replace(order, arguments=arguments)
    return _question(text, known, context)


def _note(about: str, said: str, known: Installation, context: Context) -> Request:
    message = subjects.read(about, known.services)
    words = words_of(message.plain)
    if not words.meanings <= SUBJECTS | {"incidents"}:
        return Request("", meanings=frozenset(["notes"]), unknown=words.unknown)
    note = Request("note", text=re.sub(r"(?s)^[\"“']([^\"“”]*)[\"”']$", r"\1", said))
    return _about(note, message, context, "incident")


def _order(verb: str, message: Message, context: Context) -> Request | None:
    """None unless there is no doubt about its target."""
    on_incident, plain = verb in ON_INCIDENTS, message.plain
    if len(message.services) > 1 or len(message.incidents) > 1:
        return None
    if message.services and message.incidents:
        message = replace(message, **{"services" if on_incident else "incidents": []})  # type: ignore[arg-type]
    is_vague = not (message.services or message.incidents or re.search(r"\b(this|the)\b", plain))
    if on_incident and is_vague and context.page and context.incident not in ("", context.page):
        return None
    return _about(Request("order", verb=verb), message, context, "incident" if on_incident else "service")


def _described(message: Message, known: Installation) -> Message:
    """ "The SEV1" and "the latency incident", where only one open incident is that."""
    if found := _DESCRIBED.search(message.plain):
        wanted = set((found[1] or f"sev{found[3]}").split())
        fitting = [
            id_ for id_, said in known.unresolved.items() if wanted <= set(re.findall(r"\w+", said.lower()))
        ]
        if len(fitting) == 1:
            plain = message.plain.replace(found[0], INCIDENT, 1)
            return replace(message, plain=plain, incidents=[*message.incidents, *fitting])
    return message


def _is_remark(clause: str) -> bool:
    meanings = words_of(re.sub(r"\b[45]\d\ds?\b|\b(errors|timeouts)\b", "bad", clause)).meanings
    allowed = _REMARK | {UNKNOWN} if _OF_ONESELF.match(clause) else _REMARK
    says_something = meanings - SUBJECTS
    return orders.is_statement(clause) and bool(says_something) and meanings <= allowed


def _without_asides(message: Message) -> tuple[str, bool]:
    """The part that asks, and whether another part forbids a write."""
    said = orders.clauses(re.sub(r" (?=without )", ", ", message.plain))
    asking = [clause for clause in said if not orders.is_prohibition(clause)]
    forbids = len(asking) < len(said)
    asking = [clause for clause in asking if not re.fullmatch(rf"{orders.COURTESY}\W*", clause)]
    while len(asking) > 1 and _is_remark(asking[0]):
        asking.pop(0)
    return re.sub(rf"^{orders.COURTESY}(?=\w)", "", " ".join(asking)), forbids


def _of_the_whole(message: Message, plain: str, meanings: frozenset[str]) -> set[str]:
    """What no single word means. TOLD is a complaint, such as "checkout is down", which asks why."""
    is_told = re.match(rf"(the )?{SERVICE} (service )?(is|seems|looks|keeps)\b", plain) and _is_remark(plain)
    found = {
        "SEVERAL": len(message.services) > 1 or len(message.incidents) > 1,
        "it": (message.services or message.incidents) and SERVICE not in plain and INCIDENT not in plain,
        SERVICE: message.services and meanings == {"it"},
        INCIDENT: message.incidents and meanings == {"it"},
        "TOLD": is_told and (meanings & {"bad", "latency", "TEXT", "error"} or "not" in meanings),
        "ORDERED": _BEYOND_US.match(plain),
    }
    return {name for name, holds in found.items() if holds}


def _question(text: str, known: Installation, context: Context) -> Request:
    message = _described(subjects.mend(subjects.read(text, known.services), known.services), known)
    plain, forbids = _without_asides(message)
    if forbids and words_of(plain).meanings <= {"hedge", "well"}:
        return Request("refrain")
    if not plain:
        return Request("help" if re.match(r"h[ie]", message.plain) else "thanks")
    if 0 < plain.count(SERVICE) < len(message.services):  # the others stood in asides, which come first
        message = replace(message, services=message.services[-plain.count(SERVICE) :])
    at_hand = next(iter(message.incidents), context.incident or context.page or _only_open(known))
    arguments, plain = details.of_a_write(plain, text)
    ahead = "oncall" in plain and "past" not in words_of(plain).meanings
    period, rest = period_in(plain, known.now, lambda: known.opened_at(at_hand), ahead=ahead)
    values, rest = details.of_a_read(message, rest, known.measures)
    words = words_of(rest)
    meanings = words.meanings | _of_the_whole(message, plain, words.meanings)
    meanings |= {"FUTURE" if period.since and period.since > known.now else "PERIOD"} if period else set()
    verbs = [verb for verb in ACTIONS if verb in meanings]
    told = orders.is_statement(plain) and {"restart", "past"} <= meanings
    request = Request(
        "",
        text=values.get("TEXT") or values.get("TOPIC", ""),
        meanings=meanings,
        values=values,
        unknown=words.unknown,
        period=period,
        verb=verbs[0] if verbs else "",
        arguments=arguments,
        restarted=(*context.restarted, *((message.services or [context.service]) if told else [])),
    )
    if again := _same_again(request, message, context):
        return again
    intent = "help" if re.fullmatch(r"help( me)?\W*", plain) else _intent(request, len(verbs))
    if intent == "investigate" and (forbids or context.no_proposals or _only_asks(message.plain)):
        intent = "explain"
    if not intent and words.unknown and not (message.services or message.incidents):
        return replace(request, incident=context.page)  # the word may be a name, and must never become "it"
    return _aimed(replace(request, intent=intent), message, known, context)


def _only_asks(plain: str) -> bool:
    """ "What is the fix?" asks. "Can you look into it?" tells."""
    return not orders.is_statement(plain) and not re.search(r"\b(can|could|would|will) you\b", plain)


def _intent(request: Request, verbs: int) -> str:
    question = question_for(request.meanings)
    if question is None or (verbs > 1 and question.name == "impact"):
        return ""
    return question.name


def _only_open(known: Installation) -> str:
    return next(iter(known.unresolved)) if len(known.unresolved) == 1 else ""


def _same_again(request: Request, message: Message, context: Context) -> Request | None:
    """ "And payments?" asks the last question again. So does a bare name, where that one lacked it."""
    last, said = context.last, request.meanings
    if not (last and said and said <= {SERVICE, INCIDENT, "PERIOD", "FUTURE"}):
        return None
    question = BY_NAME.get("impact" if last.intent == "order" else last.intent)
    lacked = question and question.about not in ("all", "nothing") and not (last.service or last.incident)
    if not (lacked or _SAME_AGAIN.match(message.plain)):
        return None
    if question is None or question.name in ("overview", "catchup", "help", "thanks", "services", "status"):
        return None
    if question.name in ("doubt", "explain", "investigate") and said == {SERVICE} and not lacked:
        return replace(last, intent="doubt", text=message.services[0])
    if not question.takes(said):
        return replace(last, intent="")
    intent = "explain" if question.name == "investigate" else question.name
    again = replace(last, intent=intent, period=request.period or last.period)
    return _named(again, message) if message.services or message.incidents else again


def _aimed(request: Request, message: Message, known: Installation, context: Context) -> Request:
    intent = request.intent
    about = BY_NAME[intent].about if intent else "either"
    if intent == "doubt":
        return _doubt(request, message, context)
    if intent == "changes" and not request.has(INCIDENT):  # an incident that only dates the period
        message = replace(message, incidents=[])
    if intent == "overview" and context.page and request.meanings <= {"status", "summary", "situation"}:
        return replace(request, intent="catchup", incident=context.page)
    is_named = message.services or message.incidents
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
    aimed = _about(request, message, context, about)
    if intent in ("impact", "who", "tried", "waiting") or aimed.service or aimed.incident:
        return aimed
    return replace(aimed, incident=_only_open(known))


def _doubt(request: Request, message: Message, context: Context) -> Request:
    """The service that it names is a suspect in the case at hand, and not a new case."""
    suspect = next(iter(message.services), request.text)
    if incident := next(iter(message.incidents), context.incident or context.page):
        return replace(request, incident=incident, text=suspect)
    return replace(request, service=context.service, text=suspect)


def _named(request: Request, message: Message) -> Request:
    service, incident = (next(iter(each), "") for each in (message.services, message.incidents))
    return replace(
        request, service=service, incident=incident, others=[*message.services[1:], *message.incidents[1:]]
    )


def _about(request: Request, message: Message, context: Context, prefers: str) -> Request:
    """On an incident's page, that is the incident meant, unless the message says "it" or "that" of another."""
    if message.services or message.incidents:
        return _named(request, message)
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
