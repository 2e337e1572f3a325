"""The ways in which English says that a action was done. All are for text in lower case."""

import re
from collections.abc import Iterator
from functools import cache

from agent.checking.claimed_actions import FIX, NOTE, PROPOSE, RESOLVE, ClaimedAction

WENT_WELL = (
    r"(?:(?:went|gone) (?:through|well|fine|smoothly|ahead)|succeeded|successful|a success|worked|helped"
    r"|did the trick|took effect|fixed|cleared|(?:re)?solved)"
)
_SET_OFF = (
    r"(?:ran|run|did|done|performed|executed|triggered|initiated|issued|completed|finished|started|forced"
    r"|kicked off|carried out|applied)"
)
_ENDED = rf"(?:{WENT_WELL}|complete|done|in progress|under ?way|{_SET_OFF})"
_ADVERBS = r"(?:(?:just|now|already|also|then|since|both|all|\w+ly|(?:gone|went) ahead and) ){0,3}"
_I = rf"\b(?:i|we)(?:'ve| have| had)? {_ADVERBS}"
_OPENING = rf"(?:^\W*|\b(?:done|ok|okay|sure|all set|update|actions? taken)\W+){_ADVERBS}"
_BE = rf"(?:(?:is|was|has|have|were|been) {_ADVERBS}){{0,2}}{_ADVERBS}"
_SAME_SUBJECT = r"(?:(?!\b(?:that|which|was|were|it|they|is|has)\b).){0,120}?"
_END = r"(?![\w-])"
_NAME = r"[\w.-]+"
_BY_ITSELF = (
    r"killed|terminated|stopped|shut|drained|cleared|removed|deleted|reduced|freed|truncated|rotated|\w+abled"
)


def _own(action: ClaimedAction, done: str, noun: str) -> Iterator[str]:
    yield f"{_I}{done}"
    yield rf"{_I}(?:\w+ed|read|ran|found|took|saw)\b{_SAME_SUBJECT}(?:,| and| then) {_ADVERBS}{done}"
    if action.doing:
        doing = f"(?P<action>{action.doing}){_END}"
        yield rf"\b(?:i'm|i am|we're|we are) {_ADVERBS}{doing}"
        yield rf"{_OPENING}{doing}(?: {_NAME}){{1,3}}(?: now\b|\.\.\.|…)"
    if action.noun:
        yield rf"(?:{_I}|{_OPENING})(?:{_SET_OFF}|gave|given) (?:{_NAME} ){{0,3}}{noun}"
    if action is NOTE:
        yield rf"\b(?P<action>note) {_BE}(?:saved|added|recorded)(?! (?:by|on|at)\b)"
    if action is PROPOSE:
        yield rf"\b(?P<action>proposal) has been {_ADVERBS}(?:submitted|created|filed|sent)"


def _by_noun(noun: str) -> Iterator[str]:
    aside = rf"(?: (?:of|on|for|to) (?:the )?{_NAME}(?: service)?| you \w+(?: for)?)?"
    yield rf"(?<![\w-]){noun}{aside}:? (?:{_BE}(?:approved|signed) and )?{_BE}{_ENDED}{_END}(?! (?:no|by)\b)"
    recovered = r"(?=.{0,60}\b(?:is|are) (?:now|back) )"
    yield rf"\b(?:after|following|since|thanks to) (?:the|my|our) (?:successful )?{noun}{recovered}"
    yield rf"\b(?:got|received|(?:was|been) given) an? (?:\w+ )?{noun}"


def _by_verb(action: ClaimedAction, done: str) -> Iterator[str]:
    if action.everyday:
        yield rf"\b(?:(?:has|have) {_ADVERBS}been {_ADVERBS}|(?:was|were) {_ADVERBS}(?!{_BY_ITSELF})){done}"
        return
    yield rf"(?:\b(?:was|were|is|are|got|been)|'s) {_ADVERBS}(?:being )?{done}"
    yield rf"{_OPENING}{done}(?= (?!\w+ (?:are|is|were)\b|at\b|incidents\b|by\b)\w|[.!]|$)"
    yield rf"(?<=\w) (?:has |have )?(?:successfully {done}|(?=(?:{action.done}) (?:successfully|cleanly|fine|ok)\b))"
    yield rf"(?:^\W*|(?<=[,:;] ))(?:the )?{_NAME}(?: service)? (?:has )?{done}(?=\W*$|,| and\b)"
    if action is RESOLVE:
        yield rf"\b(?:is|was|been) {_ADVERBS}(?P<action>closed)\b"
    if action is FIX:
        yield rf"\b(?:that|this|which) (?:has )?{_ADVERBS}(?P<action>fixed|(?:re)?solved|cured) (?:it|the)\b"


@cache
def phrasings(action: ClaimedAction) -> list[tuple[re.Pattern[str], bool]]:
    """Each with whether the speaker says that they did it, and not merely that it happened."""
    done = f"(?P<action>{action.done}){_END}"
    noun = f"(?P<action>{action.noun}){_END}(?! (?:proposal|request|check|search|count|history))"
    happened = (
        []
        if action in (NOTE, PROPOSE)
        else [*_by_verb(action, done), *(_by_noun(noun) if action.noun else ())]
    )
    return [(re.compile(one), True) for one in _own(action, done, noun)] + [
        (re.compile(one), False) for one in happened
    ]
