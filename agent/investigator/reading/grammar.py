"""What the form of a sentence adds to the meanings of its words, or takes from them."""

import re

from agent.investigator.reading.asides import is_remark
from agent.investigator.reading.questions import ACTIONS, MEASURES, SUBJECTS
from agent.investigator.reading.subjects import INCIDENT, SERVICE, Message
from agent.investigator.reading.vocabulary import words_of

_ADDED = re.compile(r"(?:,| and) ((?:\w+ ){1,3})(?:too|as well|included)\b|\bincluding ((?:\w+ ?){1,3})")
# The kinds of each thing. One that is only added, as in "changes, config too", picks none of them.
_KINDS = {
    "change": {"config", "deploy"},
    "logs": {"error", "warning"},
    "incidents": {"open", "fixed"},
    "metric": set(MEASURES),
}
# With none of these, a write in the past or passive is asked about as a fact.
SUPPOSES = ("would", "should", "hedge", "howto", "why", "fix", "affect", "suspect")
# These are reads as nouns, and as orders ask for what the investigator cannot do.
_BEYOND_US = re.compile(r"(deploy|ship|push|release|page|call|wake|change) (the|SERVICE|it|this|to|v?\d)")


def of_the_whole(message: Message, plain: str, meanings: frozenset[str]) -> set[str]:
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


def widened(plain: str, meanings: frozenset[str]) -> frozenset[str]:
    if found := _ADDED.search(plain):
        added, before = words_of(found[1] or found[2]).meanings, words_of(plain[: found.start()]).meanings
        for thing, kinds in _KINDS.items():
            if thing in before and added & kinds and not before & kinds:
                return meanings - kinds | {"all"}
    return meanings


def with_tense(plain: str, meanings: frozenset[str]) -> frozenset[str]:
    """ "Can it be restarted?" is about a write to come. "Any restarts?" is about those that there were."""
    if "needed" in plain and meanings & set(ACTIONS):
        return meanings - {"past"}
    stated = re.match(
        r"(?:(?:is|are) there (?:an? )?|(?:are )?any |is (?:SERVICE|it) (?=\w+ing))(?:\w+ )?\w+", plain
    )
    nouns = " ".join([*re.findall(r"\b\w+s\b", plain), stated[0] if stated else ""])
    if words_of(nouns).meanings & set(ACTIONS) and meanings.isdisjoint({*SUPPOSES, "well"}):
        return meanings | {"past"}
    found = re.search(
        r"\b(?:(?:can|could|should|needs?)\b.* be|(?:need|want) (?:SERVICE|it)) (\w+ed)\b", plain
    )
    if found and found[1] in ("closed", "resolved") and "how" not in meanings:
        return meanings - {"past", "fixed"} | {"resolve"}
    return meanings - {"past"} if found else meanings
