"""A script for each kind of request."""

from agent.investigator.script import Json, Script, ask, call, one
from agent.investigator.understanding import Request
from core.markdown import code_block, escape
from core.text import shorten

UNWELL = ("down", "degraded")
MAX_HOPS = 5
OFFER = """\
I follow fixed rules, and am not a language model. You can ask me:

- What is broken?
- Investigate INC-001, or a service
- The status, logs or runbook of a service or an incident
- Restart a service, or resolve an incident: I propose it, and a second person signs"""


def _failed(result: Json) -> str:
    return escape(result["error"])


def _incident_line(incident: Json) -> str:
    where = f" on {incident['service']}" if incident["service"] else ""
    return f"**{incident['id']}** ({incident['severity']}, {incident['status']}){where}: {escape(incident['title'])}"


def _status_line(service: Json) -> str:
    detail = service["status_detail"] if service["status"] in UNWELL else ""
    return (
        f"**{service['name']}** is {service['status']}."
        + f" Its health check says: {escape(detail)}" * bool(detail)
    )


def overview(request: Request) -> Script[str]:
    incidents, services = yield from ask(call("list_incidents"), call("list_services"))
    if "error" in incidents or "error" in services:
        return f"I could not look: {_failed(incidents if 'error' in incidents else services)}"
    unresolved = [incident for incident in incidents["incidents"] if incident["status"] != "resolved"]
    unwell = [
        f"{line['name']} is {line['status']}" for line in services["services"] if line["status"] in UNWELL
    ]
    lines = [f"- {_incident_line(incident)}" for incident in unresolved] or ["No incident is open."]
    lines += ["", f"Services: {', '.join(unwell)}." if unwell else "No service is known to be unhealthy."]
    if unresolved:
        lines += ["", f"Say “investigate {unresolved[0]['id']}” and I will look into it."]
    return "\n".join(lines)


def _service_of(request: Request) -> Script[tuple[str, Json]]:
    """The service that is meant, and the incident if one was named."""
    if not request.incident:
        return request.service, {}
    found = yield from one("get_incident", incident_id=request.incident)
    if "error" in found:
        return "", found
    return request.service or found["incident"]["service"] or "", found["incident"]


def _no_service(incident: Json) -> str:
    if "error" in incident:
        return _failed(incident)
    return f"{_incident_line(incident)}\n\nIt names no service." if incident else "Which service or incident?"


def status(request: Request) -> Script[str]:
    name, incident = yield from _service_of(request)
    if not name:
        return _no_service(incident)
    found = yield from one("get_service_status", name=name)
    if "error" in found:
        return _failed(found)
    incidents = [incident] if incident else found["open_incidents"]
    summary = [escape(incident["summary"])] if incident and incident["summary"] else []
    return "\n\n".join([*map(_incident_line, incidents), *summary, _status_line(found["service"])])


def logs(request: Request) -> Script[str]:
    name, incident = yield from _service_of(request)
    if not name:
        return _no_service(incident)
    level = {"level": "error"} if "error" in request.text.lower() else {}
    found = yield from one("search_service_logs", service=name, limit=10, **level)
    if "error" in found:
        return _failed(found)
    if not found["lines"]:
        return f"No lines of {name} match. {escape(found['searched'])}"
    return f"The newest of **{name}**:\n\n" + code_block("\n".join(found["lines"]))


def _runbook_for(slug: str | None, symptoms: str) -> Script[Json]:
    if not slug:
        matches = (yield from one("search_runbooks", query=shorten(symptoms, 2000))).get("runbooks")
        if not matches:
            return {"error": "No runbook matches."}
        slug = matches[0]["slug"]
    return (yield from one("get_runbook", slug=slug))


def runbook(request: Request) -> Script[str]:
    name, incident = yield from _service_of(request)
    slug = incident.get("runbook")
    if name and not slug:
        slug = (yield from one("get_service_status", name=name)).get("service", {}).get("runbook")
    found = yield from _runbook_for(slug, incident.get("title") or request.text)
    return (
        _failed(found)
        if "error" in found
        else f"**{escape(found['runbook']['title'])}**\n\n{found['runbook']['body']}"
    )


def _propose(tool: str, saying: str, **arguments: str) -> Script[str]:
    """Gets past the call only if the proposal was refused: otherwise the turn pauses there."""
    [refused] = yield from ask(call(tool, **arguments), saying=saying)
    return f"I could not propose that. {_failed(refused)}" if "error" in refused else outcome(refused)


def restart(request: Request) -> Script[str]:
    name, incident = yield from _service_of(request)
    if not name:
        return _no_service(incident)
    found = yield from one("get_service_status", name=name)
    if "error" in found:
        return _failed(found)
    saying = f"{_status_line(found['service'])}\n\nI am proposing the restart that you asked for."
    reason = f"The engineer asked for it. {name} is {found['service']['status']}."
    return (yield from _propose("restart_service", saying, name=name, reason=reason))


def resolve(request: Request) -> Script[str]:
    name, incident = yield from _service_of(request)
    found = (yield from one("get_service_status", name=name)) if name else {}
    if "id" not in incident:
        if len(found.get("open_incidents", [])) != 1:
            return _failed(incident) if incident else "Which incident? Give its id, such as INC-001."
        incident = found["open_incidents"][0]
        yield from one("get_incident", incident_id=incident["id"])
    state = f" {name} is {found['service']['status']}." if "service" in found else ""
    saying = f"I am proposing to resolve **{incident['id']}**.{state}"
    reason = f"The engineer asked for it.{state}"
    return (yield from _propose("resolve_incident", saying, incident_id=incident["id"], reason=reason))


def _deepest_unwell(service: Json) -> Script[Json]:
    """Follows unhealthy dependencies down to one that has none."""
    seen = {service["name"]}
    for _ in range(MAX_HOPS):
        names = [name for name in service["depends_on"] if name not in seen]
        seen.update(names)
        found = yield from ask(*(call("get_service_status", name=name) for name in names))
        unwell = [one["service"] for one in found if one.get("service", {}).get("status") in UNWELL]
        if not unwell:
            break
        service = unwell[0]
    return service


def investigate(request: Request) -> Script[str]:
    name, incident = yield from _service_of(request)
    if not name:
        return _no_service(incident)
    found = yield from one("get_service_status", name=name)
    if "error" in found:
        return _failed(found)
    cause = yield from _deepest_unwell(found["service"])
    upstream = cause["name"] != name
    errors = yield from one("search_service_logs", service=cause["name"], level="error", limit=5)
    slug = cause["runbook"] or (not upstream and incident.get("runbook")) or None
    book = yield from _runbook_for(
        slug, f"{incident.get('title', '')} {cause['name']} {cause['status_detail']}"
    )
    said = [f"**{name}** is {found['service']['status']}, and what it depends on is unwell too."] * upstream
    said.append(_status_line(cause))
    if errors.get("lines"):
        said.append(f"Its newest errors:\n\n{code_block(chr(10).join(errors['lines'][:3]))}")
    said += [f"Not checked: {_failed(result)}" for result in (errors, book) if "error" in result]
    if "runbook" in book:
        said.append(f"Runbook: [{escape(book['runbook']['title'])}](/runbooks/{book['runbook']['slug']}/).")
    if cause["status"] not in UNWELL or not cause["can_restart"]:
        return "\n\n".join(said)
    said.append(f"I am proposing a restart of **{cause['name']}**.")
    reason = f"{cause['name']} is {cause['status']}, and nothing that it depends on is known to be unwell."
    return (yield from _propose("restart_service", "\n\n".join(said), name=cause["name"], reason=reason))


def outcome(result: Json) -> str:
    return f"Proposal #{result['proposal']}: **{result['status']}**. {escape(result['outcome'])}"


def reply_to(request: Request) -> Script[str]:
    scripts = {
        script.__name__: script for script in (overview, status, logs, runbook, restart, resolve, investigate)
    }
    if request.intent not in scripts:
        return f"I did not understand that, and have done nothing. {OFFER}"
    return (yield from scripts[request.intent](request))
