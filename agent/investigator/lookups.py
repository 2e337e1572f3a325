"""Scripts for the requests that only read, and for notes."""

from datetime import datetime

from django.utils import timezone

from agent.investigator.phrases import (
    UNWELL,
    bullets,
    cite,
    failed,
    incident_line,
    offer,
    paragraphs,
    quotation,
    runbook_link,
    status_line,
    when,
)
from agent.investigator.script import Json, Script, Stuck, ask, call, one
from agent.investigator.understanding import Request
from core.errors import listing
from core.markdown import code_block, escape
from core.text import shorten

MAX_LISTED = 10
MAX_AT_ONCE = 4
LOG_LINES = 10
MAX_SUMMARY = 1500


def need(tool: str, **arguments: object) -> Script[Json]:
    """A result without which there is no answer."""
    result = yield from one(tool, **arguments)
    if "error" in result:
        raise Stuck(failed(result))
    return result


def _listed(lines: list[str], *, more: bool = False) -> str:
    return bullets(lines[:MAX_LISTED] + ["… and more."] * (more or len(lines) > MAX_LISTED))


def one_at_a_time(request: Request) -> str:
    return f"You also named {listing(request.others)}. I take one at a time." if request.others else ""


def _filters(request: Request) -> Script[Json]:
    if not request.period:
        return request.filters
    found = (yield from one("get_incident", incident_id=request.backdrop)) if request.backdrop else {}
    opened = datetime.fromisoformat(found["incident"]["opened_at"]) if "incident" in found else None
    return request.period.bounds(opened, timezone.now()) | request.filters


def _until(filters: Json) -> str:
    return f", until {when(filters['until'])}" if "until" in filters else ""


def service_of(request: Request) -> Script[str]:
    if request.service:
        return request.service
    if not request.incident:
        raise Stuck("Which service do you mean? Give its name, or an incident's id.")
    found = yield from need("get_incident", incident_id=request.incident)
    if not found["incident"]["service"]:
        raise Stuck(f"{request.incident} names no service. {cite(found)} Which one do you mean?")
    return str(found["incident"]["service"])


def incident_of(request: Request, *, may_guess: bool = True) -> Script[str]:
    """The one that was named, or else the only one that is open."""
    if request.incident:
        return request.incident
    if not (request.service or may_guess):
        raise Stuck("Which incident do you mean? Give its id.")
    found = yield from need("list_incidents", **({"service": request.service} if request.service else {}))
    unresolved = [each for each in found["incidents"] if each["status"] != "resolved"]
    if len(unresolved) == 1:
        return str(unresolved[0]["id"])
    if not unresolved:
        where = f" on {request.service}" if request.service else ""
        raise Stuck(f"No incident is open{where}. {cite(found)}")
    raise Stuck(
        paragraphs(f"Which incident do you mean? {cite(found)}", _listed([*map(incident_line, unresolved)]))
    )


def overview(request: Request) -> Script[str]:
    incidents, services = yield from ask(call("list_incidents"), call("list_services"))
    unresolved = [each for each in incidents.get("incidents", []) if each["status"] != "resolved"]
    if "error" in incidents:
        said = [f"I could not list the incidents: {failed(incidents)}"]
    elif unresolved:
        said = [
            f"Open incidents, the worst first: {cite(incidents)}",
            _listed([*map(incident_line, unresolved)]),
        ]
    else:
        said = [f"No incident is open. {cite(incidents)}"]
    said.append(
        f"I could not list the services: {failed(services)}" if "error" in services else _health(services)
    )
    if unresolved:
        said.append(offer(f"investigate {unresolved[0]['id']}", "and I will look into it"))
    return paragraphs(*said)


def _health(found: Json) -> str:
    services = found["services"]
    if not services:
        return f"No services are loaded. {cite(found)}"
    unwell = [
        f"{each['name']} is {each['status']}"
        for each in services
        if each["status"] in (*UNWELL, "restarting")
    ]
    unknown = sum(each["status"] == "unknown" for each in services)
    said = f"Services: {listing(unwell)}." if unwell else "No service is known to be unhealthy."
    return said + f" With no known status: {unknown}." * bool(unknown) + f" {cite(found)}"


def services(request: Request) -> Script[str]:
    found = yield from need("list_services")
    names = listing(f"{each['name']} ({each['status']})" for each in found["services"])
    return f"Services: {names}. {cite(found)}"


def history(request: Request) -> Script[str]:
    named = {"service": (yield from service_of(request))} if request.service or request.incident else {}
    found = yield from need("list_incidents", **named)
    if not found["incidents"]:
        return f"There are no incidents on record. {cite(found)}"
    lines = [f"{incident_line(each)}, opened {when(each['opened_at'])}" for each in found["incidents"]]
    return paragraphs(
        f"Incidents, the open ones first: {cite(found)}", _listed(lines, more=found["truncated"])
    )


def status(request: Request) -> Script[str]:
    names = [name for name in (request.incident, request.service, *request.others) if name][:MAX_AT_ONCE]
    if not names:
        return (yield from overview(request))
    said = []
    for name in names:
        said.append((yield from (_incident if name.startswith("INC-") else _service)(name)))
    return paragraphs(*said)


def _service(name: str) -> Script[str]:
    found = yield from need("get_service_status", name=name)
    service = found["service"]
    facts = [
        service["owner"] and f"Its team is {escape(service['owner'])}.",
        service["depends_on"] and f"It depends on {listing(service['depends_on'])}.",
        service["dependents"] and f"It is used by {listing(service['dependents'])}.",
        "" if found["open_incidents"] else "It has no open incident.",
    ]
    incidents = _listed([*map(incident_line, found["open_incidents"])])
    return paragraphs(status_line(found), " ".join(filter(None, facts)), incidents)


def _incident(id_: str) -> Script[str]:
    found = yield from need("get_incident", incident_id=id_)
    incident = found["incident"]
    ended = f", and ended {when(incident['resolved_at'])}" if incident["resolved_at"] else ""
    alerts = [
        f"Alert {escape(each['name'])}: {each['count']} {each['status']}" for each in incident["alerts"]
    ]
    said = [
        f"{incident_line(incident)} {cite(found)}",
        f"It was opened {when(incident['opened_at'])}{ended}.",
        incident["summary"] and quotation(escape(shorten(incident["summary"], MAX_SUMMARY))),
        _listed(alerts),
    ]
    if incident["service"]:
        now = yield from one("get_service_status", name=incident["service"])
        said.append(failed(now) if "error" in now else status_line(now))
    return paragraphs(*said)


def logs(request: Request) -> Script[str]:
    name = yield from service_of(request)
    filters = {"limit": LOG_LINES, **(yield from _filters(request))}
    found = yield from need("search_service_logs", service=name, **filters)
    scope = escape(" ".join([found["searched"], *found["left_out"]]))
    if not found["lines"]:
        return paragraphs(f"No lines of **{name}** match. {scope} {cite(found)}", one_at_a_time(request))
    more = " There are more." * found["truncated"]
    lines = code_block("\n".join(found["lines"]))
    lead = f"From the log of **{name}**, the newest first: {cite(found)}"
    return paragraphs(lead, lines, scope + more, one_at_a_time(request))


def patterns(request: Request) -> Script[str]:
    name = yield from service_of(request)
    found = yield from need("summarize_service_logs", service=name, **(yield from _filters(request)))
    scope = escape(" ".join([found["searched"], *found["left_out"]]))
    if not found["patterns"]:
        return f"The log of **{name}** has no lines to summarise. {scope} {cite(found)}"
    lines = _listed([*map(_pattern, found["patterns"])], more=found["truncated"])
    lead = f"Kinds of line in the log of **{name}**, trouble first, each with an example: {cite(found)}"
    return paragraphs(lead, lines, scope, one_at_a_time(request))


def _pattern(pattern: Json) -> str:
    facts = [
        pattern["new"] and "**new**",
        pattern["level"],
        pattern["first"] and f"first at {when(pattern['first'])}",
    ]
    said = ", ".join([f"{pattern['count']:,} ×", *filter(None, facts)]).replace("×,", "×")
    return f"{said}\n{code_block(pattern['example'])}"


def metrics(request: Request) -> Script[str]:
    name = yield from service_of(request)
    filters = yield from _filters(request)
    found = yield from need("query_metrics", service=name, **filters)
    lines = [f"{escape(each['name'])}: {_metric(each)}" for each in found["metrics"]]
    lead = f"Metrics of **{name}** since {when(found['since'])}{_until(filters)}: {cite(found)}"
    return paragraphs(lead, bullets(lines), one_at_a_time(request))


def _metric(metric: Json) -> str:
    series = next((each for each in metric["series"] if each["last"] is not None), None)
    if not series:
        return escape(metric["failed"] or " ".join(["No data.", *metric["warnings"]]))
    shift = series["shift"]
    moved = (
        f"went from {shift['before']:g} to {shift['after']:g} at {when(shift['at'])}"
        if shift
        else "no sudden shift"
    )
    return f"last {series['last']:g}; {moved}" + f" (one of {len(metric['series'])} series)" * (
        len(metric["series"]) > 1
    )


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


def changes(request: Request) -> Script[str]:
    named = {"service": (yield from service_of(request))} if request.service or request.incident else {}
    filters = yield from _filters(request)
    found = yield from need("list_changes", **named, **filters)
    scope = "".join(f" to **{name}**" for name in named.values())
    scope += f" since {when(found['since'])}{_until(filters)}"
    if not found["changes"]:
        return paragraphs(f"No change was reported{scope}. {cite(found)}", found["note"])
    lines = [
        f"{when(each['time'])}, **{each['service']}**: "
        + escape(f"{each['kind']} {each['version']} {shorten(each['summary'], 200)}")
        + f", by {escape(each['author'])}" * bool(each["author"])
        for each in found["changes"]
    ]
    return paragraphs(f"Changes{scope}: {cite(found)}", _listed(lines, more=found["truncated"]))


def oncall(request: Request) -> Script[str]:
    named = {"service": (yield from service_of(request))} if request.service or request.incident else {}
    found = yield from need("get_oncall_schedule", **named)
    scope = "".join(f" for **{name}**" for name in named.values())
    if not found["loaded_until"]:
        return f"No on-call schedule is loaded{scope}. {cite(found)} `seconder load oncall` adds one."
    now = [f"{_shift(each)}, until {when(each['ends_at'])}" for each in found["now"]]
    upcoming = [f"{_shift(each)}, from {when(each['starts_at'])}" for each in found["next"]]
    lead = f"On call{scope}:" if now else f"Nobody is on call{scope} now."
    return paragraphs(f"{lead} {cite(found)}", _listed(now), "Next:" * bool(upcoming), _listed(upcoming))


def _shift(shift: Json) -> str:
    details = ", ".join(filter(None, [shift["role"], shift["service"] or shift["team"], shift["contact"]]))
    return f"**{escape(shift['person'])}**" + f" ({escape(details)})" * bool(details)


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
        f"Notes on **{id_}**, the newest first: {cite(found)}", _listed(lines, more=found["truncated"])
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
