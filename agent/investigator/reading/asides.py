"""The parts of a message that do not ask: courtesy, chatter, remarks and prohibitions."""

import re
from dataclasses import dataclass

from agent.investigator.reading import orders
from agent.investigator.reading.periods import names_a_time
from agent.investigator.reading.questions import ACTIONS, MEASURES, SUBJECTS
from agent.investigator.reading.vocabulary import is_an_audience, meanings_of, words_of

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
# How people start to speak of themselves, or of what they have heard.
_CHATTER = re.compile(
    rf"{orders.COURTESY}(i|we|my|sorry|just|back|brb|morning|evening|woke|got|been|was|saw|heard|new here|worried"
    r"|pager|phone|PERSON|\w+ing (?:up|over|in|on|late|a|some))\b"
)
# With one of these, it may be part of the question. "In" with no article is a place: "in staging".
_NARROWS = re.compile(
    r"\b(meant?|only|except|care|focus|interested|want|need|wonder\w*|ask|know|QUOTED"
    r"|in (?!an? |another |the |my )[a-z]+)\b"
)
_SINCE = re.compile(r"\bsince [^,.!;]+")
_POINTS_BACK = re.compile(r"\b(those|these|they|them|that|it)\b")
# What a question can be about, beside a service or an incident.
_TOPICS = {"logs", "error", "warning", "metric", "change", "deploy", "config", "pods", "runbook", *MEASURES}
# These are answered with a button, so no more that is said of them changes the answer.
_BY_HAND = {"draft", "assign", "take"}


@dataclass(frozen=True)
class Parts:
    asking: str
    forbids: bool  # a write
    aside: list[int]  # the places of the clauses that said something, and were passed over


def is_remark(clause: str) -> bool:
    meanings = words_of(re.sub(r"\b[45]\d\ds?\b( on /\S+)?|\b(errors|timeouts)\b", "bad", clause)).meanings
    return orders.is_statement(clause) and bool(meanings - SUBJECTS) and meanings <= _REMARK


def is_told(clause: str) -> bool:
    """It has a subject of its own, so it is no fragment of a question, as "in staging" is."""
    return orders.is_statement(clause) and bool(_is_of_people(clause) or re.match(r"(\w+ ){1,3}is\b", clause))


def _is_of_people(clause: str) -> bool:
    first, *rest = clause.split() or [""]
    return bool(_CHATTER.match(clause) or (rest[1:] and (first == "people" or is_an_audience(first))))


def _is_chatter(clause: str, rest: str) -> bool:
    if not (orders.is_statement(clause) and _is_of_people(clause)) or _NARROWS.search(clause):
        return False
    if names_a_time(_SINCE.sub("", clause)):
        return False
    words, is_named = words_of(clause), re.search("SERVICE|INCIDENT", rest)
    # In "I am looking at billing, is it down?" the word that is not known is the subject.
    objects = re.findall(r"\b(?:at|on|in|about|for|with) (?:the )?([a-z]\w+)", clause)
    lends_subject = any(meanings_of(word) is None for word in objects) and not is_named
    places = re.findall(r"\b[io]n the ([a-z]\w+)", clause)  # "I am on the EU cluster"
    lends_subject = lends_subject or any(meanings_of(word) is None for word in places)
    return not lends_subject and words.meanings.isdisjoint(ACTIONS)


def _lends_topic(clause: str, rest: str) -> bool:
    """As in "I see warnings in checkout, are those new?"."""
    asked, words = words_of(rest).meanings, words_of(clause)
    is_of_a_symptom = words.meanings & _TOPICS or (words.unknown and re.search(r"\bth[oe]se\b", rest))
    is_open = (
        orders.is_statement(rest)
        or _POINTS_BACK.search(rest)
        or asked <= {"when", "count", "past", "start", "situation", "ended"}
    )
    return bool(
        is_of_a_symptom
        and is_open
        and asked.isdisjoint({"why", "investigate", "suspect", "advice", "should"})
    )


def _leads_in(clause: str, rest: str) -> bool:
    return not _lends_topic(clause, rest) and (is_remark(clause) or _is_chatter(clause, rest))


def _trails(clause: str, first: str) -> bool:
    meanings, asked = words_of(clause).meanings, words_of(first).meanings
    if _SINCE.search(clause) or meanings & {"SERVICE", "INCIDENT"}:
        return False
    if orders.is_statement(first) and asked & _BY_HAND:
        return (
            orders.is_statement(clause)
            and meanings.isdisjoint({"hedge", *ACTIONS})
            and len(clause.split()) > 2
        )
    is_whole = not orders.is_statement(first) or (asked - SUBJECTS and not is_told(first))
    # A topic that the question lacks may be what it asks about: "is checkout ok? I see warnings".
    adds_topic = meanings & _TOPICS and not asked & (_TOPICS | {"why", "oncall", "reach", "owner"})
    return bool(is_whole and not adds_topic and (meanings == {"thanks"} or _is_chatter(clause, first)))


def parts_of(plain: str) -> Parts:
    said = dict(enumerate(orders.clauses(plain)))
    split = {place: re.split(r" (?=without )", clause) for place, clause in said.items()}
    forbids = any(orders.is_prohibition(each) for pieces in split.values() for each in pieces)
    said = {
        place: " ".join(each for each in pieces if not orders.is_prohibition(each))
        for place, pieces in split.items()
    }
    places = [place for place, clause in said.items() if not re.fullmatch(rf"{orders.COURTESY}\W*", clause)]
    aside = []
    while len(places) > 1:
        first, last, rest = said[places[0]], said[places[-1]], " ".join(said[each] for each in places[1:])
        if not words_of(first).meanings or _leads_in(first, rest):
            aside.append(places.pop(0))
            if since := _SINCE.search(first):  # "I have been away since Monday, what changed?"
                said[places[-1]] = f"{last} {since[0]}"
                aside.pop()
        elif _trails(last, first):
            aside.append(places.pop())
        else:
            break
    asking = re.sub(rf"^(?:but )?{orders.COURTESY}(?=\w)", "", " ".join(said[each] for each in places))
    return Parts(
        asking, forbids, sorted(each for each in aside if words_of(said[each]).meanings - {"thanks"})
    )
