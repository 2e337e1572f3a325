"""How services and incidents stand, what changed, and who is on call."""

from agent.investigator.lookups.common import filters_of, listed, need, scope_of, until
from agent.investigator.phrases import (
    UNWELL,
    cite,
    failed,
    incident_line,
    offer,
    paragraphs,
    quotation,
    status_line,
    when,
)
from agent.investigator.script import Json, Script, ask, call, one
from agent.investigator.understanding import Request
from core.errors import listing
from core.text import shorten
from core.web.markdown import escape

MAX_AT_ONCE = 4
MAX_SUMMARY = 1500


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
