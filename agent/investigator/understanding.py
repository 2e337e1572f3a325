"""Reads what an engineer wants. A message with a word that is not accounted for is not understood."""

import re
from dataclasses import replace

from agent.investigator.reading import details, grammar, orders, records, subjects, targets
from agent.investigator.reading.asides import is_remark, is_told, parts_of
from agent.investigator.reading.periods import Period, period_in
from agent.investigator.reading.questions import (
    ACTIONS,
    BY_NAME,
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
# What a follow-up may add to the last question.
_REFINES = {"PERIOD", "FUTURE", "LIMIT", "PERSON", "latest", "earlier", "next", "when", "who", "past", "else"}
# The question that says when what another one showed began.
_SINCE_WHEN = {"status": "since", "logs": "patterns"}
# Of an incident that a time in the past may pick out: "why was checkout down yesterday?"
_DATED = ("explain", "since", "remedy", "timeline")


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
    return targets.with_implied(note, message, context, "incident")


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
    return targets.with_implied(
        Request("order", verb=verb), message, context, "incident" if on_incident else "service"
    )


def _question(text: str, known: Installation, context: Context) -> Request:
    message = subjects.mend(records.placed(subjects.read(text, known.services), known), known.services)
    said = _SAME_AGAIN.sub("", message.plain, 1).strip() if _follows(message) else message.plain
    parts = parts_of(said)
    context = replace(context, no_proposals=context.no_proposals or parts.forbids)
    beside = words_of(parts.asking).meanings - ({"it"} if is_remark(parts.asking) else set())
    if parts.forbids and beside <= {"hedge", "well"}:
        request = Request("refrain")
    else:
        request = _asked(parts.asking, text, message, known, context)
    if not request.intent and parts.forbids and is_told(parts.asking):
        return Request("refrain")
    typed, read = orders.clauses(text), orders.clauses(said)
    clauses = typed if len(typed) == len(read) else [each.lower() for each in read]
    return replace(request, aside=tuple(clauses[place].rstrip(",.;") for place in parts.aside))


def _asked(plain: str, text: str, message: Message, known: Installation, context: Context) -> Request:
    """`plain` is the part of the message that asks, and `text` the whole as it was typed."""
    if not plain and not _follows(message):
        return Request("help" if re.match(r"h[ie]", message.plain) else "thanks")
    if 0 < plain.count(SERVICE) < len(message.services):  # the others stood in asides, which come first
        message = replace(message, services=message.services[-plain.count(SERVICE) :])
    arguments, plain = details.of_a_write(_NARROWS_NOTHING.sub(r"\1", plain), text)
    period, rest = _period(plain, message, known, context)
    values, rest = details.of_a_read(message, rest, known.measures)
    values |= {name: value for name, value in message.values.items() if name in rest}
    words = words_of(rest)
    meanings = words.meanings | grammar.of_the_whole(message, plain, words.meanings)
    meanings |= {"FUTURE" if period.since and period.since > known.now else "PERIOD"} if period else set()
    meanings = grammar.widened(rest, grammar.with_tense(plain, meanings))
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
            return targets.with_named(replace(request, intent=undated), message)
    if "TEAM" in values and not message.services and intent:
        return targets.with_team(replace(request, intent=intent), message, known)
    if intent == "investigate" and (context.no_proposals or _only_asks(message.plain)):
        intent = "explain"
    if not intent and request.unknown and not (message.services or message.incidents):
        return replace(request, incident=context.page)  # the word may be a name, and must never become "it"
    return targets.with_target(replace(request, intent=intent), message, known, context)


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
        and not request.has(*grammar.SUPPOSES)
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
        return targets.with_named(request, message)  # the same again was not understood either
    is_bare = not is_named and question and question.takes(said) and len(message.plain.split()) < 5
    lacked = question and question.about not in ("all", "nothing") and not (last.service or last.incident)
    lacked = lacked and said <= {SERVICE, INCIDENT, "PERIOD", "FUTURE"}
    if not (lacked or _follows(message) or is_bare or said == {"when"}):
        return None
    if question and question.name in _SINCE_WHEN and "when" in said and said <= {"when", "it"}:
        return replace(last, intent=_SINCE_WHEN[question.name])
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
    return targets.with_named(again, message) if is_named else again
