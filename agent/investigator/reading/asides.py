"""The parts of a message that do not ask: courtesy, chatter, remarks and prohibitions."""

import re

from agent.investigator.reading import orders
from agent.investigator.reading.periods import names_a_time
from agent.investigator.reading.questions import ACTIONS, SUBJECTS
from agent.investigator.reading.vocabulary import meanings_of, words_of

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
    rf"{orders.COURTESY}(i|we|my|sorry|just|back|brb|morning|evening|woke|got|getting|been|was|saw|seeing|heard"
    r"|new here|joining|jumping|taking over|catching up|customers?|users|people|support|boss|management"
    r"|pager|phone|PERSON)\b"
)
# With one of these, it may be part of the question. "In" with no article is a place: "in staging".
_NARROWS = re.compile(
    r"\b(mean|meant|only|except|care|interested|want|need|wonder\w*|ask|know|QUOTED|in (?!an? |the |my )[a-z]+)\b"
)
_SINCE = re.compile(r"\bsince [^,.!;]+")


def is_remark(clause: str) -> bool:
    meanings = words_of(re.sub(r"\b[45]\d\ds?\b|\b(errors|timeouts)\b", "bad", clause)).meanings
    return orders.is_statement(clause) and bool(meanings - SUBJECTS) and meanings <= _REMARK


def _is_chatter(clause: str, rest: str) -> bool:
    if not (orders.is_statement(clause) and _CHATTER.match(clause)) or _NARROWS.search(clause):
        return False
    if names_a_time(_SINCE.sub("", clause)):
        return False
    words = words_of(clause)
    # In "I am looking at billing, is it down?" the word that is not known is the subject.
    objects = re.findall(r"\b(?:at|on|in|about|for|with) (?:the )?([a-z]\w+)", clause)
    lends_subject = any(meanings_of(word) is None for word in objects) and not re.search(
        "SERVICE|INCIDENT", rest
    )
    return not lends_subject and words.meanings.isdisjoint(ACTIONS)


def without_asides(plain: str) -> tuple[str, bool]:
    """The part that asks, and whether another part forbids a write."""
    said = orders.clauses(re.sub(r" (?=without )", ", ", plain))
    asking = [clause for clause in said if not orders.is_prohibition(clause)]
    forbids = len(asking) < len(said)
    asking = [clause for clause in asking if not re.fullmatch(rf"{orders.COURTESY}\W*", clause)]
    while len(asking) > 1 and (
        not words_of(asking[0]).meanings
        or is_remark(asking[0])
        or _is_chatter(asking[0], " ".join(asking[1:]))
    ):
        if since := _SINCE.search(asking.pop(0)):  # "I have been away since Monday, what changed?"
            asking[-1] = f"{asking[-1]} {since[0]}"
    while len(asking) > 1 and not orders.is_statement(asking[0]):
        meanings = words_of(asking[-1]).meanings
        is_aside = meanings.isdisjoint({"SERVICE", "INCIDENT"}) and _is_chatter(asking[-1], asking[0])
        if _SINCE.search(asking[-1]) or not (is_aside or meanings == {"thanks"}):
            break
        asking.pop()
    return re.sub(rf"^(?:but )?{orders.COURTESY}(?=\w)", "", " ".join(asking)), forbids
