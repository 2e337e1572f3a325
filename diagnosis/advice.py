"""Finds the section of a runbook, and the step, that fit a cause."""

import re
from dataclasses import dataclass
from textwrap import dedent
from typing import Any

from markdown_it import MarkdownIt

from diagnosis.vocabulary import terms
from incidents.models import Runbook
from incidents.runbooks import queries as runbooks
from incidents.runbooks.outline import Section, readable, sections

MAX_STEP = 900

_OF_ANY_REASON = terms("shows signs of its own, soon after a change; has become; is logging; running out")

_PARSER = MarkdownIt("commonmark").disable("inline")
_DOING = re.compile(r"(?i)step|mitigat|remed|fix|resol|recover|action|procedure|what to do|solution")
_CONDITION = re.compile(
    r"(?is)^\W*(?:if|when)\b(.*?)(?:[,:] |\bthen\b)|\b(?:only (?:if|when)|unless|if)\b([^.]*)"
)
_JUST_LOOKING = re.compile(
    r"(?i)\W*(read|look|search|view|see|open|(check|inspect|review)\b.{0,40}\b(logs?|status))"
)
_AGAINST_RESTART = re.compile(
    r"(?i)(\bnot|\bnever|n[’']t|\bavoid)\W+(?:\w+ ){0,2}restart|restart\w* (will|does|would) not"
)


# What a heading may call each kind of cause.
_KIND_WORDS = {
    "down": "down dead crash stopped unreachable hung",
    "bad_deploy": "deploy deployment release rollback rollout",
    "config": "configuration setting",
    "latency": "latency slow",
    "saturation": "overload saturation capacity cpu traffic",
    "memory": "memory oom heap",
    "disk": "disk space",
    "connections": "connections pool",
    "lock": "lock locked blocking blocked deadlock",
    "replication": "replication replica lag",
    "network": "network certificate dns",
    "scheduling": "pending unschedulable quota",
}


@dataclass(frozen=True)
class Quote:
    runbook: Runbook
    heading: str
    anchor: str
    text: str  # Markdown


@dataclass(frozen=True)
class Advice:
    step: str  # Markdown; empty if the runbook has no steps
    fits: bool  # it was chosen by the evidence, and not just for coming first
    against_restart: str  # the step that rules a restart out, if one does
    section: Section | None = None  # if one is about this cause; `step` is then its text


def _steps(body: str) -> list[str]:
    """Those under a heading that promises action, if there is one; list items, if there are any."""
    body = readable(body)
    lines, tokens, doing = body.split("\n"), _PARSER.parse(body), False
    found = []
    for place, token in enumerate(tokens):
        if token.type == "heading_open":
            doing = token.tag != "h1" and bool(_DOING.search(tokens[place + 1].content))
        elif token.map and (token.type, token.level) in {("list_item_open", 1), ("paragraph_open", 0)}:
            first, *rest = lines[slice(*token.map)]
            text = re.sub(r"^\s*(?:[-*+]|\d+[.)])\s+", "", first) + "\n" + dedent("\n".join(rest))
            following = tokens[place + 3] if token.level == 0 and tokens[place + 3 :] else None
            if following and following.type == "fence" and following.map:  # the command that it introduces
                text = text.strip() + "\n\n" + "\n".join(lines[slice(*following.map)])
            found.append(((doing, token.level), text.strip()))
    best = max((rank for rank, _ in found), default=None)
    return [text for rank, text in found if rank == best]


def _fit(step: str, evidence: str, service: str) -> float:
    condition = _CONDITION.search(step)
    words = (condition[1] or condition[2] or "") if condition else step
    quoted = sum(" ".join(code.lower().split()) in evidence for code in re.findall(r"`([^`]{4,})`", words))
    shared = len((terms(words) - terms(service)) & terms(evidence))
    negated = bool(re.search(r"(?i)\b(no|not)\b", words))
    return (3 * quoted + shared) * (1 if condition else 0.6) - (0.5 if negated else 0)


def signs_of(cause: dict[str, Any]) -> str:
    """The words of one of `rank_causes`' causes that a runbook might use too."""
    shown = (
        each for each in cause["evidence"] if each["kind"] in ("log", "status", "datastore", "kubernetes")
    )
    return " ".join([cause["reason"], *(each["line"] or each["text"] for each in shown)])


def _section(body: str, cause: dict[str, Any]) -> tuple[Section, str] | None:
    """The one whose heading names the cause, and its text. The title is about every cause."""
    of_kind = terms(_KIND_WORDS.get(cause["kind"], ""))
    of_reason = terms(cause["reason"]) - _OF_ANY_REASON - terms(cause["service"])
    fits = {
        each: 2 * len(terms(each.name) & of_kind) + len(terms(each.name) & of_reason)
        for each in sections(body)
        if each.level > 1 and each.end > each.text_start
    }
    best = max(fits, key=fits.__getitem__, default=None)
    text = "\n".join(body.split("\n")[best.text_start : best.end]).strip() if best and fits[best] >= 2 else ""
    return (best, text) if best and text else None


def quote(slugs: list[str], cause: dict[str, Any]) -> Quote | None:
    """From the first of these runbooks that has a section or a step for the cause."""
    for runbook in filter(None, map(runbooks.find, filter(None, dict.fromkeys(slugs)))):
        if (found := advise(runbook.body, cause)).fits:
            heading, anchor = (found.section.name, found.section.anchor) if found.section else ("", "")
            return Quote(runbook, heading, anchor, found.step)
    return None


def advise(body: str, cause: dict[str, Any]) -> Advice:
    evidence, service = signs_of(cause), cause["service"]
    if found := _section(readable(body), cause):
        section, text = found
        return Advice(_cut(text), True, _cut(text) if _forbids(text, service) else "", section)
    steps = _steps(body)
    doing = [step for step in steps if not _JUST_LOOKING.match(step) or _CONDITION.search(step)] or steps
    best = max(doing, key=lambda step: _fit(step, evidence.lower(), service), default="")
    fits = bool(best) and _fit(best, evidence.lower(), service) >= 1.5
    step = best if fits else next(iter(doing), "")
    always = (
        each for each in re.split(r"\n\s*\n|\n(?=\s*(?:[-*+]|\d+[.)]) )", body) if not _CONDITION.search(each)
    )
    against = next((each for each in [step if fits else "", *always] if _forbids(each, service)), "")
    return Advice(_cut(step), fits, _cut(against.strip()))


def _forbids(step: str, service: str) -> bool:
    """A warning about another service, such as the database, says nothing against restarting this one."""
    found = _AGAINST_RESTART.search(step)
    if not found:
        return False
    target = re.match(r"\w*\W? ?(?:the )?([\w -]*)", step[found.end() :].lower())
    assert target  # it may be empty
    general = re.match(
        r"$|(it|this|service|pods?|process|anything|help|fix|work|cure|without|before|during)\b", target[1]
    )
    return bool(
        general
        or terms(service) & terms(target[1])
        or service in target[1].split()
        or not step[found.end() : found.end() + 1].isspace()
    )


def _cut(step: str) -> str:
    return step if len(step) <= MAX_STEP else step[:MAX_STEP].rsplit(None, 1)[0] + " …"
