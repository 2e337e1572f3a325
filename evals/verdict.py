"""Reads which cause an answer names first. The rules see only its words, so they are the same for any model."""

import re
from collections.abc import Sequence

from evals.case import NO_CAUSE

_MARK = "\0"  # stands around a service's number, once its name has been taken out
_SERVICE = re.compile(f"{_MARK}([0-9]+){_MARK}")
_NOUN = (
    r"(?:(?<!to )causes?|culprit|suspects?|origin|source of the \w+"
    r"|faulty service|service at fault|guess|hypothesis)"
)
# The service comes before these: "inventory is the likely cause".
_AFTER_IT = re.compile(
    rf"\b(?:(?:is|was|be|as|like|remains) (?:\w+ ){{0,2}}?(?:the|our|a|an) (?:\w+ ){{0,3}}?{_NOUN}"
    r"|(?:is|was|be) (?:\w+ )?(?:at fault|to blame|responsible)|caused(?! by)|causing)\b"
)
# And after these: "the likely cause is inventory".
_BEFORE_IT = re.compile(
    rf"\b(?:{_NOUN}|caused by|because|due to|blame|victims? of|(?:stems?|comes?|results?) from"
    r"|originat\w+ (?:in|from|at|with)|(?:points?|traces?|traced)(?: back)? to"
    r"|(?:fault|problem|issue) (?:is|lies) (?:in|with))\b"
)
_ALL_CLEAR = re.compile(
    r"\b(?:nothing (?:\w+ ){0,3}?(?:wrong|broken|failing|amiss|points|stands out)|false (?:alarm|positive)"
    r"|no (?:\w+ ){0,2}?(?:cause|fault|culprit|outage|problem)s?"
    r"|no (?:\w+ )?(?:signs?|evidence) of (?:\w+ ){0,2}?(?:fault|failure|outage|problem|trouble)"
    r"|(?:not|\w+n't|cannot|unable to) (?:find|name|identify|see) (?:\w+ ){0,3}?(?:cause|fault|wrong)"
    r"|everything (?:is|looks) (?:healthy|fine|normal))\b"
)
_DENIAL = re.compile(r"(?:\bnot?|n't|\bunlikely|\brul\w+ out|\bnever|\bneither)\b")
_ASIDE = re.compile(rf"\b(?:not|rather than|instead of) (?:in |by |the )?{_SERVICE.pattern}")
_OF_WHAT = re.compile(r"^ (?:of|for|behind) [^:]*?(?:\b(?:is|was|appears|seems|lies)\b|:)")


def _sentences(answer: str, names: Sequence[str]) -> list[str]:
    """In lower case and without markup, quoted blocks or links. A heading is joined to what follows it."""
    text = re.sub(
        r'(?s)```.*?```|(?m:^>[^\n]*)|"[^"\n]* [^"\n]*"|“[^”\n]* [^”\n]*”|\]\([^)]*\)',
        " ",
        answer.lower().replace(_MARK, ""),
    )
    text = re.sub(r"\\(?=[^\w\s])|\\(?=_)", "", text).replace("’", "'")
    spellings = "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True))
    whole = rf"(?<![a-z0-9/])(?<![a-z0-9][_-])({spellings})(?![_-]?[a-z0-9])"
    text = re.sub(whole, lambda match: f"{_MARK}{names.index(match[1])}{_MARK}", text)
    text = re.sub(r"[*`_\[\]]", "", text)
    text = re.sub(rf"(\b{_NOUN}[^\n.{_MARK}]*?):?[ ]*\n\s*(?:[0-9]+\.|-)?", r"\1: ", text)
    return [" ".join(part.split()) for part in re.split(r"(?<=[.!?;])\s|\n", text)]


def _blamed(sentence: str) -> str | None:
    """The number of the service that this sentence gives as the cause."""
    sentence = _ASIDE.sub("", sentence)
    if sentence.endswith("?"):
        return None
    cues = [(cue, True) for cue in _AFTER_IT.finditer(sentence)]
    cues += [(cue, False) for cue in _BEFORE_IT.finditer(sentence)]
    for cue, follows in sorted(cues, key=lambda found: found[0].start()):
        clause = re.split(r"\bbut\b|\bso\b|, and\b|: ", sentence[: cue.start()])[-1]
        if _DENIAL.search(" ".join([*clause.split()[-4:], cue[0]])):
            continue
        named = _SERVICE.findall(clause if follows else _OF_WHAT.sub("", sentence[cue.end() :]))
        if named:
            return str(named[0])
    return None


def _all_clear(sentence: str) -> re.Match[str] | None:
    """Not one such as "nothing is wrong with checkout", which leaves the other services open."""
    clear = _ALL_CLEAR.search(sentence)
    if not clear or re.match(rf" (?:with|in|on) {_MARK}|.*\bbut\b", sentence[clear.end() :]):
        return None
    general = "cause" in clear[0] or "false" in clear[0] or _MARK not in sentence[: clear.start()]
    return clear if general else None


def _stated(answer: str, names: Sequence[str]) -> str | None:
    for sentence in _sentences(answer, names):
        clear = _all_clear(sentence)
        if number := _blamed(sentence[: clear.start()] if clear else sentence):
            return names[int(number)]
        if clear:
            return NO_CAUSE
    return None


def first_cause(answers: Sequence[str], names: Sequence[str]) -> str | None:
    """A service, NO_CAUSE if it says that it found no fault, or None if it says neither.

    The last answer is read first, since earlier ones are a model's remarks on its way there.
    """
    for answer in reversed(answers):
        if stated := _stated(answer, names):
            return stated
    for sentence in _sentences(answers[-1], names) if answers else []:
        if mentioned := _SERVICE.search(sentence):
            return NO_CAUSE if _ALL_CLEAR.search(sentence) else names[int(mentioned[1])]
    return None
