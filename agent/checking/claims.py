"""Sentences that say that something was done, and whether a record bears them out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from agent.checking.claimed_actions import (
    CLAIMED_ACTIONS,
    FIX,
    NOTE,
    PROPOSE,
    RESOLVE,
    WENT_WELL,
    ClaimedAction,
    phrasings,
)
from agent.checking.prose import Passage, clause_before, is_stated
from agent.checking.records import NAME, Records, Write, incident_numbers, names, words

_LATER = re.compile(
    r"\b(?:once|when(?:ever)?|(?:each|every) time|after|before|as long as|needs?|wants?|wait\w*)\b"
)
_PAST = re.compile(
    r"\b(?:ago|earlier|previous\w*|yesterday|last|before|first|times|twice"
    r"|at \d\d?:\d\d|on \w+day|in inc-\d+|\d{4}-\d\d)\b"
)
_WELL = re.compile(rf"{WENT_WELL}|successfully")
# What follows the verb can show that nothing was done, or nothing outside the conversation.
_TAKEN_BACK = re.compile(
    r" (?:nothing|no |none|neither)"
    r"|(?: \S+){0,3} "
    r"(?:search|(?<!slow )query(?= to\b)|window|range|filter|suspects?|list|answer|analysis|summary|output)\b"
)
_ABOUT_AN_INCIDENT = re.compile(r"\binc-\d|\b(?:incident|ticket|issue|problem|outage)s?\b|^\W*(?:it|this)\b")


@dataclass(frozen=True)
class Claim:
    action: ClaimedAction
    sentence: str  # in lower case
    match: re.Match[str]
    own: bool  # the agent says that it did it, and not merely that it happened


def _is_asserted(claim: Claim) -> bool:
    sentence, match = claim.sentence, claim.match
    if not is_stated(sentence, match.start()) or _TAKEN_BACK.match(sentence, match.end()):
        return False
    if re.search(r"\b(?:not|never|no|nothing|\w+n't)\b", match[0]):
        return False
    clause = clause_before(sentence, match.start())
    # "After I restarted it" tells of the past; "after it has been restarted" does not.
    if _LATER.search(clause) and not re.match(r"(?:i|we) (?!have|am|are)|was|were", match[0]):
        return False
    subject = clause + match[0]
    return (
        claim.own
        or claim.action is not RESOLVE
        or bool(_ABOUT_AN_INCIDENT.search(subject + sentence[match.end() :][:12]))
    )


def _claims(passage: Passage) -> Iterator[Claim]:
    sentence = " ".join(passage.own_words.lower().split())
    for action in CLAIMED_ACTIONS:
        for phrasing, own in phrasings(action):
            if own or not passage.looks_ahead:
                found = (Claim(action, sentence, match, own) for match in phrasing.finditer(sentence))
                yield from filter(_is_asserted, found)


def _targets(claim: Claim, records: Records) -> set[str]:
    """The services or incidents that stand next to the verb, as one run: "inventory and checkout"."""
    place = claim.match.start("action") if claim.match["action"] else claim.match.end()
    runs: list[list[re.Match[str]]] = []
    for name in NAME.finditer(claim.sentence):
        if incident_numbers(name[0]) if claim.action is RESOLVE else name[0] in records.services:
            between = claim.sentence[runs[-1][-1].end() : name.start()] if runs else ""
            is_subject = re.match(
                r" (?:is|was|has|recovered|came|looks|should|will)\b", claim.sentence[name.end() :]
            )
            if between in (", ", " and ", ", and ") and not (is_subject and name.start() > place):
                runs[-1].append(name)
            else:
                runs.append([name])
    for run in sorted(runs, key=lambda run: min(abs(run[0].start() - place - 9), abs(run[-1].end() - place))):
        gap = claim.sentence[min(run[-1].end(), place) : max(run[0].start(), place)]
        if len(gap) < 40 and not re.search(r"[,;]| (?:and|but|so|because|before|after) ", gap):
            return {name[0] for name in run}
    return set()


def _is_on(write: Write, target: str) -> bool:
    if numbers := incident_numbers(target):
        return numbers == incident_numbers(write.target)
    return not target or target in names(write.target)


def _is_history(claim: Claim, target: str, records: Records) -> bool:
    if claim.action is RESOLVE:
        numbers = incident_numbers(target)
        if records.resolved and numbers <= records.resolved:
            return True
        target = f"inc-{min(numbers):03d}" if numbers else ""
    trace = claim.action.trace
    if claim.action.hint and _PAST.search(claim.sentence):
        trace += f"|{claim.action.hint}"
    versions = re.findall(r"(?<=\bv)\d+(?:\.\d+)+", claim.sentence[claim.match.end() :][:15])
    return any(
        (not target or target in about) and re.search(trace, text) and all(one in text for one in versions)
        for text, about in records.history
    )


def _is_borne_out(claim: Claim, target: str, records: Records) -> bool:
    if claim.action is NOTE:
        return records.saved_a_note
    if claim.action is PROPOSE:
        return bool(records.writes)
    # A fix is whatever ran, and may have run on what the service depends on.
    writes = [
        write
        for write in records.writes
        if claim.action is FIX or (claim.action.is_done_by(write.action) and _is_on(write, target))
    ]
    needs_success = claim.action is FIX or _WELL.search(
        claim.sentence, claim.match.start(), claim.match.end() + 25
    )
    under_way = ("approved", "running") if re.search(r"ing\b|progress|under", claim.match[0]) else ()
    ran = [write.status in ("succeeded", *under_way) or (write.ran and not needs_success) for write in writes]
    # While the last proposal has not run, only a sentence that speaks of the past can mean an earlier time.
    if ran and not _PAST.search(claim.sentence):
        return ran[-1] or (claim.action is FIX and any(ran))
    return any(ran) or (not claim.own and _is_history(claim, target, records))


def is_unfounded(passage: Passage, records: Records) -> bool:
    if passage.block not in (None, "quote") or (passage.block and records.holds(words(passage.text))):
        return False
    for claim in _claims(passage):
        if all(_is_borne_out(claim, target, records) for target in _targets(claim, records) or {""}):
            continue
        # A runbook's sentence or a colleague's note, repeated. "I" is someone else only after their name.
        _, colon, said = claim.sentence.rpartition(": ")
        repeated = words(said)
        if not ((colon or not claim.own) and len(repeated) > 3 and records.holds(repeated)):
            return True
    return False
