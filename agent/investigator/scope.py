"""Which service, incident and period a request means. Finding out may take a call."""

from datetime import datetime

from django.utils import timezone

from agent.investigator.phrases import cite, failed, incident_line, listed, paragraphs
from agent.investigator.script import CannotAnswer, Json, Script, one
from agent.investigator.understanding import Request
from core.errors import listing


def need(tool: str, **arguments: object) -> Script[Json]:
    """A result without which there is no answer."""
    result = yield from one(tool, **arguments)
    if "error" in result:
        raise CannotAnswer(failed(result))
    return result


def one_at_a_time(request: Request) -> str:
    return f"You also named {listing(request.others)}. I take one at a time." if request.others else ""


def filters_of(request: Request) -> Script[Json]:
    if not request.period:
        return request.filters
    found = (
        (yield from one("get_incident", incident_id=request.dating_incident))
        if request.dating_incident
        else {}
    )
    opened = datetime.fromisoformat(found["incident"]["opened_at"]) if "incident" in found else None
    return request.period.bounds(opened, timezone.now()) | request.filters


def service_of(request: Request) -> Script[str]:
    if request.service:
        return request.service
    if not request.incident:
        raise CannotAnswer("Which service do you mean? Give its name, or an incident's id.")
    found = yield from need("get_incident", incident_id=request.incident)
    if not found["incident"]["service"]:
        raise CannotAnswer(f"{request.incident} names no service. {cite(found)} Which one do you mean?")
    return str(found["incident"]["service"])


def scope_of(request: Request) -> Script[Json]:
    """The arguments of a tool that takes a service, or without one covers them all."""
    return {"service": (yield from service_of(request))} if request.service or request.incident else {}


def incident_of(request: Request, *, may_guess: bool = True) -> Script[str]:
    """The one that was named, or else the only one that is open."""
    if request.incident:
        return request.incident
    if not (request.service or may_guess):
        raise CannotAnswer("Which incident do you mean? Give its id.")
    found = yield from need("list_incidents", **({"service": request.service} if request.service else {}))
    unresolved = [each for each in found["incidents"] if each["status"] != "resolved"]
    if len(unresolved) == 1:
        return str(unresolved[0]["id"])
    if not unresolved:
        where = f" on {request.service}" if request.service else ""
        raise CannotAnswer(f"No incident is open{where}. {cite(found)}")
    raise CannotAnswer(
        paragraphs(f"Which incident do you mean? {cite(found)}", listed([*map(incident_line, unresolved)]))
    )
