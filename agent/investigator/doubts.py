"""The script for "are you sure?" and "could it be the cache?": how each suspect stands in the ranking."""

from agent.investigator.investigation import evidence, headline, limits, ranking_of
from agent.investigator.phrases import bullets, cite, paragraphs
from agent.investigator.script import Json, Script
from agent.investigator.understanding import Request
from core.web.markdown import code_block, escape


def weigh(request: Request) -> Script[str]:
    ranking = yield from ranking_of(request)
    verdict = f"{_standing(request.text, ranking)} {cite(ranking)}" if request.text else ""
    if not ranking["causes"]:
        return paragraphs(verdict, headline(ranking), *limits(ranking))
    others = [_rival(each) for each in ranking["causes"][1:]]
    return paragraphs(
        verdict,
        headline(ranking),
        evidence(ranking),
        "**Also weighed**" if others else "",
        bullets(others),
        *limits(ranking),
    )


def _standing(name: str, ranking: Json) -> str:
    ranked, shown = [each["service"] for each in ranking["causes"]], f"**{escape(name)}**"
    if name in ranked[:1]:
        return f"{shown} is the first suspect."
    if name in ranking["victims"]:
        return f"{shown} is in trouble, but seems to be a victim of {ranked[0]}."
    if name in ranked:
        return f"{shown} shows trouble too, but ranks below {ranked[0]}."
    if name in ranking["examined"]:
        return f"Nothing that I could read ties {shown} to this."
    lines = [each["line"] or "" for cause in ranking["causes"][:1] for each in cause["evidence"]]
    named = " The evidence below does name it." if any(name in line.lower() for line in lines) else ""
    return f"{shown} is not among the services that I looked at, so I cannot rule it out.{named}"


def _rival(cause: Json) -> str:
    line = next((each["line"] for each in cause["evidence"] if each["line"]), None)
    return escape(cause["reason"]) + (f"\n{code_block(line)}" if line else "")
