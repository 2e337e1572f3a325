"""Reads what an engineer wants, and about what. A message with a word that is not accounted for is not understood."""

import re
from dataclasses import replace

from agent.investigator.reading import details, orders, records, subjects
from agent.investigator.reading.asides import is_remark, is_told, parts_of
from agent.investigator.reading.periods import Period, period_in
from agent.investigator.reading.questions import (
    ACTIONS,
    BY_NAME,
    MEASURES,
    ON_INCIDENTS,
    SUBJECTS,
    question_for,
)
from agent.investigator.reading.subjects import INCIDENT, SERVICE, Message
from agent.investigator.reading.vocabulary import is_an_audience, words_of
from agent.investigator.request import Context, Installation, Request

_NOTE = re.compile(
    r"(?is)\s*(?:(?:please|ok|(?:can|could|would) you),? )*"
    r"(?:(?:add|save|make|take|leave|log)(?: an?| this)? note|(?:note|jot)(?: down)?|remember|record"
    r"|(?:add|put)(?: this)?(?= (?:to|on|in) ))\b"
    r"(?: (?:to|on|for|in) (?P<about>(?:the |this |that |incident )?[\w#.-]*\w(?: \d+)?(?:(?:'s)? timeline)?))?"
    r"(?: *[:,]| [-–—]| that\b| saying(?: that)?\b| (?=[\"“'])|\s*$)\s*(?P<text>.*)"
)
_SAME_AGAIN = re.compile(
    r"(?:(?:ok|no|sorry|oops|actually|wait),? )*"
    r"(?:(?:and |now )?(?:(?:what|how) about|(?:do the )?same(?: thing| again| question)?)|and|now for|only|i meant?)\b"
)
_NEXT_QUESTION = re.compile(
    r"(?i)(?:,? and(?: also)?|(?<=\?)(?: and| also)?,?) (?=(?:wh\w+|how|is|are|was|did|do|does|has|any\w*)\b)"
)
MAX_QUESTIONS = 3
# How long the answer is to be, and the age of an incident that opens the message.
_NARROWS_NOTHING = re.compile(
    r" or not\b| in (?:\d|an?|a few|a couple of) (?:lines?|sentences?|words?)\b"
    rf"|^((?:\w+ )?{INCIDENT}(?: \w+)?) from (?:earlier|before)\b"
)
_ADDED = re.compile(r"(?:,| and) ((?:\w+ ){1,3})(?:too|as well|included)\b|\bincluding ((?:\w+ ?){1,3})")
# The kinds of each thing. One that is only added, as in "changes, config too", picks none of them.
_KINDS = {
    "change": {"config", "deploy"},
    "logs": {"error", "warning"},
    "incidents": {"open", "fixed"},
    "metric": set(MEASURES),
}
# With none of these, a write in the past or passive is asked about as a fact.
_SUPPOSES = ("would", "should", "hedge", "howto", "why", "fix", "affect", "suspect")
# What a follow-up may add to the last question.
_REFINES = {"PERIOD", "FUTURE", "LIMIT", "PERSON", "latest", "earlier", "next", "when", "who", "past", "else"}
# Of an incident that a time in the past may pick out: "why was checkout down yesterday?"
_DATED = ("explain", "since", "remedy", "timeline")
# These are reads as nouns, and as orders ask for what the investigator cannot do.
_BEYOND_US = re.compile(r"(deploy|ship|push|release|page|call|wake|change) (the|SERVICE|it|this|to|v?\d)")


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
    whole = _question(text, known, context)
    return whole if whole.intent or message.quotes else _several(text, known, context) or whole


def _several(text: str, known: Installation, context: Context) -> Request | None:
    """Each question is read after the one before it. None unless all are understood."""
    asked: list[Request] = []
    if not 1 < len(parts := _NEXT_QUESTION.split(text)) <= MAX_QUESTIONS:
        return None
    for part in parts:
        if asked and re.search(r"(?i)\bthe[my]\b|\bthose\b", part):  # the answer to the first, not yet known
            return None
        request = _question(part, known, context)
        if request.intent not in BY_NAME or not BY_NAME[request.intent].title or request.others:
            return None
        asked.append(replace(request, intent="explain") if request.intent == "investigate" else request)
        context = replace(
            context,
            service=request.service,
            incident=request.incident,
            incident_is_newer=bool(request.incident),
            last=request,
        )
    return replace(asked[0], further=tuple(asked[1:]), aside=tuple(x for each in asked for x in each.aside))


def _note(about: str, said: str, known: Installation, context: Context) -> Request:
    message = subjects.read(about, known.services)
    words = words_of(message.plain)
    if not words.meanings <= SUBJECTS | {"incidents", "timeline", "notes"}:
        return Request("", meanings=frozenset(["notes"]), unknown=words.unknown)
    note = Request("note", text=re.sub(r"(?s)^[\"“']([^\"“”]*)[\"”']$", r"\1", said))
    return _about(note, message, context, "incident")


def _order(verb: str, message: Message, context: Context) -> Request | None:
    """None unless there is no doubt about its target."""
    on_incident, plain = verb in ON_INCIDENTS, message.plain
    if SERVICE in (first := orders.clauses(plain)[0]) and orders.order_in(first):  # the rest is its reason
        message = replace(message, services=message.services[:1])
    if len(message.services) > 1 or len(message.incidents) > 1:
        return None
    if message.services and message.incidents:
        message = replace(message, **{"services" if on_incident else "incidents": []})  # type: ignore[arg-type]
    is_vague = not (message.services or message.incidents or re.search(r"\b(this|the)\b", plain))
    if on_incident and is_vague and context.page and context.incident not in ("", context.page):
        return None
    return _about(Request("order", verb=verb), message, context, "incident" if on_incident else "service")


def _of_the_whole(message: Message, plain: str, meanings: frozenset[str]) -> set[str]:
    """What no single word means. TOLD is a complaint, which asks why. SECOND is a further question."""
    complains = re.match(rf"(the )?{SERVICE} (service )?(is|seems|looks|keeps)\b", plain) and is_remark(plain)
    found = {
        "SEVERAL": len(message.services) > 1 or len(message.incidents) > 1,
        "it": (message.services or message.incidents) and SERVICE not in plain and INCIDENT not in plain,
        SERVICE: message.services and meanings == {"it"},
        INCIDENT: message.incidents and meanings == {"it"},
        "TOLD": (complains and meanings & {"bad", "latency", "TEXT", "error", "not"})
        or (" or " in plain and meanings - SUBJECTS == {"bad", "latency"}),
        "SECOND": re.search(r"\w(,? and|\?) (wh\w+|how|is|are)\b", plain),
        "ORDERED": _BEYOND_US.match(plain),
    }
    return {name for name, holds in found.items() if holds}


def _question(text: str, known: Installation, context: Context) -> Request:
    message, named = records.placed(subjects.read(text, known.services), known)
    message = subjects.mend(message, known.services)
    said = _SAME_AGAIN.sub("", message.plain, 1).strip() if _follows(message) else message.plain
    parts = parts_of(said)
    request = _asked(parts.asking, parts.forbids, text, message, named, known, context)
    if not request.intent and parts.forbids and is_told(parts.asking):
        return Request("refrain")
    typed, read = orders.clauses(text), orders.clauses(said)
    clauses = typed if len(typed) == len(read) else [each.lower() for each in read]
    return replace(request, aside=tuple(clauses[place].rstrip(",.;") for place in parts.aside))


def _asked(
    plain: str,
    forbids: bool,
    text: str,
    message: Message,
    named: dict[str, str],
    known: Installation,
    context: Context,
) -> Request:
    if forbids and words_of(plain).meanings <= {"hedge", "well"}:
        return Request("refrain")
    if not plain and not _follows(message):
        return Request("help" if re.match(r"h[ie]", message.plain) else "thanks")
    if 0 < plain.count(SERVICE) < len(message.services):  # the others stood in asides, which come first
        message = replace(message, services=message.services[-plain.count(SERVICE) :])
    arguments, plain = details.of_a_write(_NARROWS_NOTHING.sub(r"\1", plain), text)
    period, rest = _period(plain, message, known, context)
    values, rest = details.of_a_read(message, rest, known.measures)
    values |= {name: value for name, value in named.items() if name in rest}
    words = words_of(rest)
    meanings = words.meanings | _of_the_whole(message, plain, words.meanings)
    meanings |= {"FUTURE" if period.since and period.since > known.now else "PERIOD"} if period else set()
    meanings = _widened(rest, _with_tense(plain, meanings))
    verbs = [verb for verb in ACTIONS if verb in meanings]
    told = orders.is_statement(plain) and {"restart", "past"} <= meanings
    request = Request(
        "",
        text=values.get("TEXT") or values.get("TOPIC") or values.get("SUMMARY", ""),
        meanings=meanings,
        values=values,
        unknown=[*words.unknown, *filter(is_an_audience, re.findall(r"\w+", rest))],
        period=period,
        verb=verbs[0] if verbs else "",
        arguments=arguments,
        is_question=not orders.is_statement(plain),
        restarted=(*context.restarted, *((message.services or [context.service]) if told else [])),
    )
    if again := _same_again(request, message, context):
        return again
    intent = "help" if re.fullmatch(r"help( me)?\W*", plain) else _intent(request, len(verbs))
    if not intent and period and request.has("past") and not message.incidents:
        undated = _intent(replace(request, meanings=meanings - {"PERIOD"}), len(verbs))
        if undated in _DATED:
            return _named(replace(request, intent=undated), message)
    if "TEAM" in values and not message.services and intent:
        return _of_a_team(replace(request, intent=intent), message, known)
    if intent == "investigate" and (forbids or context.no_proposals or _only_asks(message.plain)):
        intent = "explain"
    if not intent and request.unknown and not (message.services or message.incidents):
        return replace(request, incident=context.page)  # the word may be a name, and must never become "it"
    return _aimed(replace(request, intent=intent), message, known, context)


def _widened(plain: str, meanings: frozenset[str]) -> frozenset[str]:
    if found := _ADDED.search(plain):
        added, before = words_of(found[1] or found[2]).meanings, words_of(plain[: found.start()]).meanings
        for thing, kinds in _KINDS.items():
            if thing in before and added & kinds and not before & kinds:
                return meanings - kinds | {"all"}
    return meanings


def _with_tense(plain: str, meanings: frozenset[str]) -> frozenset[str]:
    """ "Can it be restarted?" is about a write to come. "Any restarts?" is about those that there were."""
    if "needed" in plain and meanings & set(ACTIONS):
        return meanings - {"past"}
    stated = re.match(
        r"(?:(?:is|are) there (?:an? )?|(?:are )?any |is (?:SERVICE|it) (?=\w+ing))(?:\w+ )?\w+", plain
    )
    nouns = " ".join([*re.findall(r"\b\w+s\b", plain), stated[0] if stated else ""])
    if words_of(nouns).meanings & set(ACTIONS) and meanings.isdisjoint({*_SUPPOSES, "well"}):
        return meanings | {"past"}
    found = re.search(
        r"\b(?:(?:can|could|should|needs?)\b.* be|(?:need|want) (?:SERVICE|it)) (\w+ed)\b", plain
    )
    if found and found[1] in ("closed", "resolved") and "how" not in meanings:
        return meanings - {"past", "fixed"} | {"resolve"}
    return meanings - {"past"} if found else meanings


def _follows(message: Message) -> bool:
    return bool(_SAME_AGAIN.match(message.plain))


def _period(plain: str, message: Message, known: Installation, context: Context) -> tuple[Period | None, str]:
    theirs = [
        id_
        for id_, (_, name) in known.titles.items()
        if id_ in known.unresolved and [name] == message.services
    ]
    at_hand = next(iter(message.incidents), context.incident or context.page or known.live)
    if not at_hand or re.search(rf"\b(before|after|since|when) {SERVICE}\b", plain):
        at_hand = theirs[0] if len(theirs) == 1 else ""
    meanings = words_of(plain).meanings
    if "version" in meanings:  # "the version before this one" names no time
        plain = re.sub(r"\bbefore th(?:is|at)\b", "before", plain)
    ahead = "oncall" in meanings and "past" not in meanings
    period, rest = period_in(plain, known.now, lambda: known.opened_at(at_hand), ahead=ahead)
    # A day may only say which incident is meant: "how did we fix INC-2 yesterday?"
    dates_it = period and message.incidents and meanings & {"fix", "fixed", "why", "handle"}
    if dates_it and period and period.holds(known.opened_at(at_hand)):
        return None, rest
    return period, rest


def _of_a_team(request: Request, message: Message, known: Installation) -> Request:
    """The same question of each of its services."""
    named = _named(request, replace(message, services=known.teams[request.values["TEAM"]]))
    return replace(named, intent="status") if request.intent == "owner" else named


def _only_asks(plain: str) -> bool:
    """ "What is the fix?" asks. "Can you look into it?" tells."""
    return not orders.is_statement(plain) and not re.search(r"\b(can|could|would|will) you\b", plain)


def _intent(request: Request, verbs: int) -> str:
    question = question_for(request.meanings)
    if question is None or (verbs > 1 and question.name == "impact"):
        return ""
    if {"count", "audience"} <= request.meanings:  # the records count no users
        return ""
    if (
        question.name == "impact"
        and request.is_question
        and request.has("past")
        and not request.has(*_SUPPOSES)
    ):
        rest = request.meanings - SUBJECTS - {request.verb, "happen", "deploy", "latest", "past"}
        return "" if rest else "tried"
    return question.name


def _same_again(request: Request, message: Message, context: Context) -> Request | None:
    """ "And payments?" asks the last question again. So does a bare name, where that one lacked it."""
    last, said = context.last, request.meanings
    if not (last and said - {"it"} and said <= SUBJECTS | _REFINES):
        return None
    question = BY_NAME.get("impact" if last.intent == "order" else last.intent)
    is_named = message.services or message.incidents
    if not last.intent and _follows(message) and not said & {"when", "who"}:
        return _named(request, message)  # the same again was not understood either
    is_bare = not is_named and question and question.takes(said) and len(message.plain.split()) < 5
    lacked = question and question.about not in ("all", "nothing") and not (last.service or last.incident)
    lacked = lacked and said <= {SERVICE, INCIDENT, "PERIOD", "FUTURE"}
    if not (lacked or _follows(message) or is_bare or said == {"when"}):
        return None
    if question and question.name == "status" and "when" in said and said <= {"when", "it"}:
        return replace(last, intent="since")
    if question is None or question.name in ("overview", "catchup", "help", "thanks", "services", "status"):
        return None
    if question.name in ("doubt", "explain", "investigate") and said == {SERVICE} and not lacked:
        return replace(last, intent="doubt", text=message.services[0])
    if not question.takes(said):
        return None if said & {"when", "who"} else replace(last, intent="")
    period = request.period or last.period
    if "earlier" in said and not request.period:
        period = last.period.preceding if last.period else None
        if not period and (last.period or question.name == "logs"):  # there is no time to go back from
            return replace(last, intent="")
    intent = "explain" if question.name == "investigate" else question.name
    again = replace(
        last,
        intent=intent,
        period=period,
        meanings=last.meanings | said,
        values=last.values | request.values,
    )
    return _named(again, message) if is_named else again


def _aimed(request: Request, message: Message, known: Installation, context: Context) -> Request:
    intent = request.intent
    about = BY_NAME[intent].about if intent else "either"
    if intent == "doubt":
        return _doubt(request, message, context)
    if intent == "tried" and not request.verb and "last time" in message.plain:
        return _about(replace(request, intent="remedy"), message, context, "incident")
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
    aimed = _about(request, message, context, about)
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
        return replace(_named(request, message), intent="")
    if len(message.services) > 1:
        is_last = re.search(r"\b(because of|due to|caused by|is it)\b", message.plain)
        suspect, case, *more = reversed(message.services) if is_last else message.services
        return replace(request, intent="" if more else "doubt", service=case, text=suspect)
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
