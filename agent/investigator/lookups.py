"""Scripts for the requests that propose nothing: status, changes, on-call, logs, metrics, runbooks and notes."""

from agent.investigator.phrases import (
    UNWELL,
    bullets,
    cite,
    failed,
    incident_line,
    listed,
    offer,
    paragraphs,
    quotation,
    runbook_link,
    status_line,
    until,
    when,
)
from agent.investigator.scope import filters_of, incident_of, need, one_at_a_time, scope_of, service_of
from agent.investigator.script import CannotAnswer, Json, Script, ask, call, one
from agent.investigator.understanding import Request
from core.errors import listing
from core.text import shorten
from core.web.markdown import code_block, escape

MAX_AT_ONCE = 4
MAX_SUMMARY = 1500
LOG_LINES = 10


def overview(request: Request) -> Script[str]:
    incidents, services = yield from ask(call("list_incidents"), call("list_services"))
    unresolved = [each for each in incidents.get("incidents", []) if each["status"] != "resolved"]
    if "error" in incidents:
        said = [f"I could not list the incidents: {failed(incidents)}"]
    elif unresolved:
        said = [
            f"Open incidents, the worst first: {cite(incidents)}",
            listed([*map(incident_line, unresolved)]),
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
        f"{each['name']} is {each['condition']}"
        for each in services
        if each["condition"] in (*UNWELL, "restarting")
    ]
    unknown = sum(each["condition"] == "unknown" for each in services)
    said = f"Services: {listing(unwell)}." if unwell else "No service is known to be unhealthy."
    return said + (f" With no known status: {unknown}." if unknown else "") + f" {cite(found)}"


def services(request: Request) -> Script[str]:
    found = yield from need("list_services")
    names = listing(f"{each['name']} ({each['condition']})" for each in found["services"])
    return f"Services: {names}. {cite(found)}"


def history(request: Request) -> Script[str]:
    named = yield from scope_of(request)
    found = yield from need("list_incidents", **named)
    if not found["incidents"]:
        return f"There are no incidents on record. {cite(found)}"
    lines = [f"{incident_line(each)}, opened {when(each['opened_at'])}" for each in found["incidents"]]
    return paragraphs(
        f"Incidents, the open ones first: {cite(found)}", listed(lines, more=found["truncated"])
    )


def status(request: Request) -> Script[str]:
    names = [name for name in (request.incident, request.service, *request.others) if name]
    if not names:
        return (yield from overview(request))
    said = []
    for name in names[:MAX_AT_ONCE]:
        said.append((yield from (_incident if name.startswith("INC-") else _service)(name)))
    if rest := names[MAX_AT_ONCE:]:
        said.append(f"I take {MAX_AT_ONCE} at a time, and did not look at {listing(rest)}.")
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
    incidents = listed([*map(incident_line, found["open_incidents"])])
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
        listed(alerts),
    ]
    if incident["service"]:
        now = yield from one("get_service_status", name=incident["service"])
        said.append(failed(now) if "error" in now else status_line(now))
    return paragraphs(*said)


def changes(request: Request) -> Script[str]:
    named = yield from scope_of(request)
    filters = yield from filters_of(request)
    found = yield from need("list_changes", **named, **filters)
    scope = "".join(f" to **{name}**" for name in named.values())
    scope += f" since {when(found['since'])}{until(filters)}"
    if not found["changes"]:
        return paragraphs(f"No change was reported{scope}. {cite(found)}", found["note"])
    lines = [
        f"{when(each['time'])}, **{each['service']}**: "
        + escape(f"{each['kind']} {each['version']} {shorten(each['summary'], 200)}")
        + (f", by {escape(each['author'])}" if each["author"] else "")
        for each in found["changes"]
    ]
    return paragraphs(f"Changes{scope}: {cite(found)}", listed(lines, more=found["truncated"]))


def oncall(request: Request) -> Script[str]:
    named = yield from scope_of(request)
    found = yield from need("get_oncall_schedule", **named)
    scope = "".join(f" for **{name}**" for name in named.values())
    if not found["loaded_until"]:
        return f"No on-call schedule is loaded{scope}. {cite(found)} `seconder load oncall` adds one."
    now = [f"{_shift(each)}, until {when(each['ends_at'])}" for each in found["now"]]
    upcoming = [f"{_shift(each)}, from {when(each['starts_at'])}" for each in found["next"]]
    lead = f"On call{scope}:" if now else f"Nobody is on call{scope} now."
    return paragraphs(f"{lead} {cite(found)}", listed(now), "Next:" if upcoming else "", listed(upcoming))


def _shift(shift: Json) -> str:
    details = ", ".join(filter(None, [shift["role"], shift["service"] or shift["team"], shift["contact"]]))
    return f"**{escape(shift['person'])}**" + (f" ({escape(details)})" if details else "")


def logs(request: Request) -> Script[str]:
    name = yield from service_of(request)
    filters = {"limit": LOG_LINES, **(yield from filters_of(request))}
    found = yield from need("search_service_logs", service=name, **filters)
    scope = escape(" ".join([found["searched"], *found["left_out"]]))
    if not found["lines"]:
        return paragraphs(f"No lines of **{name}** match. {scope} {cite(found)}", one_at_a_time(request))
    more = " There are more." if found["truncated"] else ""
    lines = code_block("\n".join(found["lines"]))
    lead = f"From the log of **{name}**, the newest first: {cite(found)}"
    return paragraphs(lead, lines, scope + more, one_at_a_time(request))


def patterns(request: Request) -> Script[str]:
    name = yield from service_of(request)
    found = yield from need("summarize_service_logs", service=name, **(yield from filters_of(request)))
    scope = escape(" ".join([found["searched"], *found["left_out"]]))
    if not found["patterns"]:
        return f"The log of **{name}** has no lines to summarise. {scope} {cite(found)}"
    lines = listed([*map(_pattern, found["patterns"])], more=found["truncated"])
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
    filters = yield from filters_of(request)
    found = yield from need("query_metrics", service=name, **filters)
    lines = [f"{escape(each['name'])}: {_metric(each)}" for each in found["metrics"]]
    lead = f"Metrics of **{name}** since {when(found['since'])}{until(filters)}: {cite(found)}"
    skipped = f"Not queried: {escape(listing(found['not_queried']))}." if found["not_queried"] else ""
    return paragraphs(lead, bullets(lines), skipped, one_at_a_time(request))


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
    count = len(metric["series"])
    return f"last {series['last']:g}; {moved}" + (f" (one of {count} series)" if count > 1 else "")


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
    except CannotAnswer as stuck:
        return f"The note is not saved. {stuck}"
    return paragraphs(
        f"The note is saved on **{id_}**: {cite(saved)}", quotation(escape(saved["note"]["text"]))
    )
