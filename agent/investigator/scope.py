"""Which service, incident and period a request means. Finding out may take a call."""

from agent.investigator.phrases import cite, failed, incident_line, listed, paragraphs
from agent.investigator.request import Request
from agent.investigator.script import CannotAnswer, Json, Script, one
from approvals.operations.releases import KINDS, ROLLBACKS

EVER = "9999d"
_KINDS = {"deploy": KINDS, "rollback": ROLLBACKS}


def need(tool: str, **arguments: object) -> Script[Json]:
    """A result without which there is no answer."""
    result = yield from one(tool, **arguments)
    if "error" in result:
        raise CannotAnswer(failed(result))
    return result


def of_kind(changes: list[Json], kind: str) -> list[Json]:
    return [each for each in changes if each["kind"] in _KINDS.get(kind, ()) or kind in each["kind"]]


def period_of(request: Request) -> Script[Json]:
    """As a tool's `since` and `until`."""
    period = request.period
    if not period or not (kind := period.after_change or period.before_change):
        return period.arguments if period else {}
    found = yield from need("list_changes", **(yield from scope_of(request)), since=EVER)
    if not (changes := of_kind(found["changes"], kind)):
        raise CannotAnswer(f"I found no {kind} to count from. {cite(found)} Give a time instead.")
    return period.arguments | {"since" if period.after_change else "until": changes[0]["time"]}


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


def unresolved(found: Json) -> list[Json]:
    return [each for each in found.get("incidents", []) if each["status"] != "resolved"]


def incident_of(request: Request, *, may_guess: bool = True) -> Script[str]:
    """The one that was named, or else the only one that is open, or that was in the period."""
    if request.incident:
        return request.incident
    if not (request.service or may_guess):
        raise CannotAnswer("Which incident do you mean? Give its id.")
    period = yield from period_of(request)
    found = yield from need("list_incidents", **(yield from scope_of(request)), **period)
    candidates = found["incidents"] if period else unresolved(found)
    if len(candidates) == 1:
        return str(candidates[0]["id"])
    if not candidates:
        where = f" on {request.service}" if request.service else ""
        raise CannotAnswer(
            f"No incident {'was opened in that time' if period else 'is open'}{where}. {cite(found)}"
        )
    raise CannotAnswer(
        paragraphs(f"Which incident do you mean? {cite(found)}", listed([*map(incident_line, candidates)]))
    )
