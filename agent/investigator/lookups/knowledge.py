"""What people have written down: runbooks and notes."""

from agent.investigator.lookups.common import incident_of, listed, need
from agent.investigator.phrases import (
    cite,
    failed,
    paragraphs,
    quotation,
    runbook_link,
    when,
)
from agent.investigator.script import Json, Script, Stuck, one
from agent.investigator.understanding import Request
from core.text import shorten
from core.web.markdown import escape


def find_runbook(slugs: list[str | None], symptoms: str) -> Script[tuple[Json, bool]]:
    """The first of these that exists, or else the closest match; and whether it is only a match."""
    for slug in filter(None, dict.fromkeys(slugs)):
        found = yield from one("get_runbook", slug=slug)
        if "error" not in found:
            return found, False
    matches = yield from one("search_runbooks", query=shorten(symptoms, 2000))
    if not matches.get("runbooks"):
        return {"error": "No runbook matches.", **matches}, True
    return (yield from one("get_runbook", slug=matches["runbooks"][0]["slug"])), True


def runbook(request: Request) -> Script[str]:
    name, slugs, symptoms = request.service, [], request.text or request.service
    if request.incident:
        incident = (yield from need("get_incident", incident_id=request.incident))["incident"]
        name, slugs, symptoms = name or incident["service"], [incident["runbook"]], incident["title"]
    if name:
        found = yield from need("get_service_status", name=name)
        slugs += [found["service"]["runbook"], *(each["runbook"] for each in found["open_incidents"])]
    if not symptoms:
        return "Which runbook? Name a service, an incident or a symptom, as in: runbook for a full disk."
    found, guessed = yield from find_runbook(slugs, symptoms)
    if "error" in found:
        return failed(found)
    book = found["runbook"]
    rest = "That is only its beginning. The link has the rest." if book["truncated"] else ""
    lead = "The closest match is" if guessed else "The runbook is"
    return paragraphs(
        f"{lead} {runbook_link(book)}:", quotation(book["body"]), f"{rest} {cite(found)}".strip()
    )


def notes(request: Request) -> Script[str]:
    id_ = yield from incident_of(request)
    found = yield from need("recall_incident_context", incident_id=id_)
    if not found["notes"]:
        return f"**{id_}** has no notes. {cite(found)} To add one, write `note:` and then its text."
    lines = [
        f"{escape(each['author'])}, {when(each['time'])}:\n{quotation(escape(each['text']))}"
        for each in found["notes"]
    ]
    return paragraphs(
        f"Notes on **{id_}**, the newest first: {cite(found)}", listed(lines, more=found["truncated"])
    )


def note(request: Request) -> Script[str]:
    if not request.text:
        return "What should the note say? Write `note:` and then its text."
    try:
        id_ = yield from incident_of(request)
        saved = yield from need("save_incident_note", incident_id=id_, text=request.text)
    except Stuck as stuck:
        return f"The note is not saved. {stuck}"
    return paragraphs(
        f"The note is saved on **{id_}**: {cite(saved)}", quotation(escape(saved["note"]["text"]))
    )
