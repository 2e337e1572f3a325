"""Scripts about how things stand: services, incidents and alerts."""

from datetime import datetime

from agent.investigator.phrases import (
    cite,
    count,
    failed,
    incident_line,
    lasted,
    listed,
    offer,
    paragraphs,
    quotation,
    status_line,
    when,
)
from agent.investigator.reading.records import is_called
from agent.investigator.request import Request
from agent.investigator.scope import incident_of, need, period_of, scope_of, service_of, unresolved
from agent.investigator.script import Json, Script, ask, call, one
from core.errors import listing
from core.text import shorten
from core.web.markdown import escape
from diagnosis.snapshot import UNWELL

MAX_SUMMARY = 400
MAX_OPENED = 6  # incidents whose alerts are read
MAX_FOLLOWED = 6  # services whose dependents are read


def overview(request: Request) -> Script[str]:
    found, services = yield from ask(call("list_incidents"), call("list_services"))
    ongoing = unresolved(found)
    if "error" in found:
        lead = f"I could not list the incidents: {failed(found)}"
    else:
        cut = found["truncated"] and len(ongoing) == len(found["incidents"])
        lead = f"{count(len(ongoing), 'incident', at_least=cut)} open. {cite(found)}"
    health = (
        f"I could not list the services: {failed(services)}" if "error" in services else _health(services)
    )
    closing = offer(f"investigate {ongoing[0]['id']}", "and I will look into it") if ongoing else ""
    lines = [
        incident_line(each) + (f"; {escape(each['assignee'])} has it" if each["assignee"] else "")
        for each in ongoing
    ]
    return paragraphs(f"{lead} {health}", listed(lines), closing)


def _unwell(found: Json) -> list[str]:
    unwell = (each for each in found["services"] if each["condition"] in (*UNWELL, "restarting"))
    return [f"{each['name']} is {each['condition']}" for each in unwell]


def _health(found: Json) -> str:
    if not found["services"]:
        return f"No services are loaded. {cite(found)}"
    unknown = sum(each["condition"] == "unknown" for each in found["services"])
    said = (
        f"Services: {listing(_unwell(found))}." if _unwell(found) else "No service is known to be unhealthy."
    )
    return said + (f" With no known status: {unknown}." if unknown else "") + f" {cite(found)}"


def services(request: Request) -> Script[str]:
    found = yield from need("list_services")
    names = listing(f"{each['name']} ({each['condition']})" for each in found["services"])
    return f"{count(len(found['services']), 'service', at_least=found['truncated'])} loaded: {names}. {cite(found)}"


def incidents(request: Request) -> Script[str]:
    scope = yield from scope_of(request)
    filters = {**scope, **(yield from period_of(request))}
    filters |= {"severity": f"SEV{request.values['SEVERITY']}"} if "SEVERITY" in request.values else {}
    found = yield from need(
        "list_incidents", **filters, **({"status": "resolved"} if request.standing == "resolved" else {})
    )
    rows = unresolved(found) if request.standing == "open" else found["incidents"]
    more = found["truncated"] and len(rows) == len(found["incidents"])
    if request.has("mine", "unassigned"):
        rows = [each for each in rows if each["assignee"] == (request.asker if request.has("mine") else None)]
    if request.has("latest", "oldest", "new", "LIMIT"):
        rows = sorted(rows, key=lambda each: each["opened_at"], reverse=not request.has("oldest"))
    rows = [
        each
        for each in rows
        if each["id"] != request.incident and is_called(each["assignee"], request.person)
    ]
    kind = " ".join(filter(None, [request.standing, filters.get("severity"), "incident"]))
    where = [
        *(f"for {name}" for name in scope.values()),
        *(
            ["and assigned to you"]
            if request.has("mine")
            else ["unassigned"]
            if request.has("unassigned")
            else []
        ),
        *([f"and assigned to {escape(request.person)}"] if request.person else []),
        *([f"in that time ({request.period})"] if request.period else []),
    ]
    lead = " ".join([count(len(rows), kind, at_least=more), "on record", *where])
    lines = [f"{incident_line(each)}, opened {when(each['opened_at'])}" for each in rows]
    return paragraphs(
        f"{lead}. {cite(found)}", listed(lines[: request.limit], more=more and not request.limit)
    )


def status(request: Request) -> Script[str]:
    if not (request.incident or request.service):
        return (yield from overview(request))
    if not request.incident:
        found = yield from need("get_service_status", name=request.service)
        ongoing = listed([*map(incident_line, found["open_incidents"])])
        return paragraphs(status_line(found) + ("" if ongoing else " It has no open incident."), ongoing)
    found = yield from need("get_incident", incident_id=request.incident)
    incident, now = found["incident"], ""
    if name := request.service or incident["service"]:
        service = yield from one("get_service_status", name=name)
        now = failed(service) if "error" in service else status_line(service)
    summary = incident["summary"] and quotation(escape(shorten(incident["summary"], MAX_SUMMARY)))
    return paragraphs(
        f"{incident_line(incident)} {cite(found)}",
        f"{now} {_duration(incident)} {_holder(incident)}".strip(),
        listed(_alerts(incident)),
        summary,
    )


def _duration(incident: Json) -> str:
    opened, ended = incident["opened_at"], incident["resolved_at"]
    if ended:
        return f"{incident['id']} lasted {lasted(opened, ended)}, and ended {when(ended)}."
    return f"{incident['id']} was opened {when(opened)}."


def _holder(incident: Json) -> str:
    if not incident["assignee"]:
        return "" if incident["status"] == "resolved" else f"Nobody has taken {incident['id']}."
    seen = f", acknowledged {when(incident['acknowledged_at'])}" if incident["acknowledged_at"] else ""
    return f"**{escape(incident['assignee'])}** has {incident['id']}{seen}."


def _alerts(incident: Json) -> list[str]:
    return [
        f"Alert {escape(each['name'])}: {each['count']} {each['status']}, began {when(each['started_at'])}"
        for each in incident["alerts"]
    ]


def alerts(request: Request) -> Script[str]:
    ids, listing_ = [request.incident], {}
    if not request.incident:
        listing_ = yield from need("list_incidents", **(yield from scope_of(request)))
        ids = [each["id"] for each in unresolved(listing_)]
    lines, firing = [], 0
    for id_ in ids[:MAX_OPENED]:
        found = yield from need("get_incident", incident_id=id_)
        firing += found["incident"]["alert_counts"].get("firing", 0)
        lines += [f"{line} ({id_}) {cite(found)}" for line in _alerts(found["incident"])]
    rest = f" I did not read those of {listing(ids[MAX_OPENED:])}." if ids[MAX_OPENED:] else ""
    lead = f"{count(firing, 'alert', at_least=bool(rest))} firing.{rest} {cite(listing_)}"
    return paragraphs(lead.strip(), listed(lines))


def since(request: Request) -> Script[str]:
    said, name = [], request.service
    if request.incident or request.period or not name:
        found = yield from need("get_incident", incident_id=(yield from incident_of(request)))
        said, name = [f"{_duration(found['incident'])} {cite(found)}"], name or found["incident"]["service"]
        if not name or found["incident"]["resolved_at"]:
            return said[0]
    found = yield from need("get_service_status", name=name)
    service, start = found["service"], found["service"]["status_since"]
    if start and service["condition"] == service["status"] != "unknown":
        now = f"**{name}** has been {service['status']} since {when(start)}. {cite(found)}"
    else:
        now = f"{status_line(found)} Since when is not on record."
    if not said:
        oldest = sorted(found["open_incidents"], key=lambda each: datetime.fromisoformat(each["opened_at"]))
        return " ".join([now, *map(_duration, oldest[:1])])
    return " ".join([*said, now])


def assignee(request: Request) -> Script[str]:
    found = yield from need("get_incident", incident_id=(yield from incident_of(request)))
    return f"{_holder(found['incident']) or 'It is resolved, and was assigned to nobody.'} {cite(found)}"


def owner(request: Request) -> Script[str]:
    holder = (yield from assignee(request)) if request.incident else ""
    found = yield from need("get_service_status", name=(yield from service_of(request)))
    name, team = found["service"]["name"], found["service"]["owner"]
    said = f"The team **{escape(team)}** owns {name}." if team else f"No team owns {name}."
    return paragraphs(
        f"{holder} {said} {cite(found)}".strip(), offer(f"who is on call for {name}", "to reach someone")
    )


def _neighbours(request: Request) -> Script[tuple[Json, str, str, Json]]:
    name = yield from service_of(request)
    found = yield from need("get_service_status", name=name)
    everything = yield from need("list_services")
    conditions = {each["name"]: f" ({each['condition']})" for each in everything["services"]}
    needs, serves = (
        listing(each + conditions.get(each, "") for each in found["service"][key])
        if found["service"][key]
        else ""
        for key in ("depends_on", "dependents")
    )
    return (
        found,
        f"**{name}** depends on {needs or 'no other service'}.",
        f"**{name}** is used by {serves or 'no other service'}.",
        everything,
    )


def dependencies(request: Request) -> Script[str]:
    found, needs, serves, everything = yield from _neighbours(request)
    return f"{needs} {serves} {cite(found, everything)}"


def downstream(request: Request) -> Script[str]:
    """What uses the service, and what uses those."""
    found, _, serves, everything = yield from _neighbours(request)
    said, reached = [f"{serves} {cite(found, everything)}"], list(found["service"]["dependents"])
    for place, name in enumerate(reached):
        if place == MAX_FOLLOWED:
            said.append(f"I did not look at what uses {listing(reached[place:])}.")
            break
        user = yield from need("get_service_status", name=name)
        seen = (*reached, found["service"]["name"])
        if more := [each for each in user["service"]["dependents"] if each not in seen]:
            said.append(f"Through {name}, it would reach {listing(more)}. {cite(user)}")
            reached += more
    return " ".join(said)


def affected(request: Request) -> Script[str]:
    if not (request.service or request.incident):
        return (yield from overview(request))
    found, _, serves, everything = yield from _neighbours(request)
    return paragraphs(
        f"{status_line(found)} {serves}",
        f"{_health(everything)} The records do not say which users are affected.",
    )
