"""Whether a message orders a write.

An order is a sentence of one form, with nothing beside it but courtesy, a reason, or a word on how things stand.
Anything less gets a dry run and a button, so the form can be strict.
"""

import re

from agent.investigator.reading.vocabulary import HEDGES, WORDS, words_of

COURTESY = (
    r"(?:(?:ok|okay|yes|yeah|yep|sure|alright|right|thanks|thank you|thx|cheers|hi|hey|hello|seconder|please"
    r"|kindly|now|then|so|and|just|go ahead(?: and)?|lets?"
    r"|i (?:want|need|would like) you to|(?:can|could|would|will) you)\b[ ,:]*)*"
)
YES = re.compile(
    r"((yes|yeah|yep|y|sure|ok|okay|please),? )*(yes|yeah|yep|y|sure|do it|go ahead)( please)?[.!]*"
)
_KIND = r"(?: service| incident| alerts?)"
_TARGET = rf"(?:the |service )*(?:SERVICE|INCIDENT){_KIND}?|(?:this|that|the){_KIND}|it|this|that"
_ORDER = re.compile(
    rf"{COURTESY}(?:propose (?:a |to )?)?(?:(?P<verb>[a-z]+)(?: of|(?<=close) out"
    rf"|(?<=scale) (?:up|down|out)(?=.* REPLICAS)| the alerts (?:of|for|on))? (?:{_TARGET})"
    rf"(?: REPLICAS| MINUTES| VERSION)?|mark (?:{_TARGET})(?: as)? resolved)"
    r"(?:,? (?:please|now|right now|immediately|asap|again|anyway|for me|thanks|thx))*(?: because (?P<why>[^,:]+))?"
)
_VERBS = ("restart", "rollback", "scale", "silence", "resolve")
_STANDING = {"SERVICE", "INCIDENT", "it", "well", "bad", "all", "not", "fixed", "latency", "working"}
# A reason says how the target is. With a noun, as in "it is a bad idea", it may speak of the order.
_REASON = re.compile(r"(?:its?|they|SERVICE)\b(?!(?: \w+)? (?:an?|the)\b)")
_SIGNS = {"latency", "memory", "cpu", "error", "traffic", "deploy"}
_AILS = {*_SIGNS, "bad", "errors", "metric", "pods", "alert"}
_FORBIDS = re.compile(
    rf"{COURTESY}(?:but |you |we |i )?(?:do |should |must |would )?(?:not|never|no|without)\b"
)
_ASKS = re.compile(rf"{COURTESY}(?:is|are|was|were|do|does|did|has|have|can|could|should|any\w*|wh\w+|how)\b")


def clauses(plain: str) -> list[str]:
    return [
        each.strip()
        for each in re.split(r"(?<=[.,!;?])(?<!\d,(?=\d))\s+|\s[-–—]\s|\n|\s(?=but )", plain)
        if each.strip()
    ]


def is_statement(clause: str) -> bool:
    return "?" not in clause and not _ASKS.match(clause)


def _ordered(clause: str) -> str:
    found = _ORDER.fullmatch(clause)
    if not found or HEDGES.intersection((found["why"] or "").split()):
        return ""
    return next((verb for verb in _VERBS if verb in WORDS.get(found["verb"] or "resolve", ())), "")


def _is_a_reason(clause: str, order: str) -> bool:
    """It holds nothing but what ails the target, or for resolving, that nothing does."""
    verb, is_known = _ordered(order), clause.startswith("we know ")
    clause = re.sub(r"\b5\d\ds?\b", "errors", clause.removeprefix("we know "))
    meanings = words_of(clause).meanings - {"past"}
    if not (verb and is_statement(clause)) or HEDGES.intersection(clause.split()):
        return False
    if "SERVICE" in meanings and not re.search("SERVICE|INCIDENT", order):  # it may be the target
        return False
    subject = words_of(clause.removeprefix("the ").partition(" ")[0]).meanings
    if not (is_known or _REASON.match(clause) or (subject & _SIGNS and meanings & {"bad", "metric"})):
        return False
    states, said = {"well", "fixed"} if verb == "resolve" else _AILS, meanings - {"SERVICE", "it", "all"}
    if "not" in said:
        return verb != "resolve" and said in ({"not", "well"}, {"not", "working"})
    return said <= states and bool(said or is_known)


def order_in(plain: str) -> str:
    """The meaning of its verb, or ""."""
    # "Could you please…?" asks only out of politeness. Without the "please", it may really be asking.
    if (
        re.fullmatch(rf"(?:(?:hi|hey|ok),? )?(can|could|would|will) you\b[^?]*\? ?{COURTESY}[.!]*", plain)
        and "please" in plain
    ):
        plain = plain.replace("?", ".")
    said = [each.rstrip(".,!;") for each in clauses(plain)]
    *before, last = [each for each in said if not re.fullmatch(COURTESY, each)] or [""]
    if before and _is_a_reason(last, before[-1]):
        *before, last = before
    for clause in before:
        meanings = words_of(clause).meanings
        if not (is_statement(clause) and meanings <= _STANDING and meanings & {"well", "bad", "fixed"}):
            return ""
    return _ordered(last)


def is_prohibition(clause: str) -> bool:
    """Such as "don't restart it" and "no rollbacks, please"."""
    meanings = words_of(clause).meanings
    is_of_a_write = meanings & {*_VERBS, "propose"} or "anything" in clause
    says_no = _FORBIDS.match(clause) or re.search(r"\bstop (restart|rollback|scal|silenc|propos)ing", clause)
    forbids = says_no and is_of_a_write and "?" not in clause
    return bool(forbids or re.search(r"\bread.?only\b|\bleave \w+ alone\b|\bhold off\b", clause))
