"""Scripts about restarting and resolving: what it would do, proposing it, and how it ended."""

from collections.abc import Iterable

from agent.investigator.phrases import cite, failed, incident_line, offer, paragraphs, status_line
from agent.investigator.scope import incident_of, need, one_at_a_time, service_of
from agent.investigator.script import Call, CannotAnswer, Json, Script, ask, call, one
from agent.investigator.understanding import Request
from approvals.proposing import MAX_REASON
from core.errors import listing
from core.text import shorten
from core.web.markdown import escape


def check_restart(name: str) -> Call:
    return call("check_action", action="restart_service", arguments={"name": name})


def propose(tool: str, saying: str, reason: str, **arguments: str) -> Script[str]:
    """Gets past the call only if the proposal was refused: otherwise the turn pauses there."""
    [result] = yield from ask(call(tool, **arguments, reason=shorten(reason, MAX_REASON)), saying=saying)
    return f"I could not propose that. {failed(result)}" if "error" in result else outcome(result)


def _warnings(check: Json) -> str:
    if "error" in check:
        return f"I could not check it beforehand: {failed(check)}"
    found = " ".join([*check["cautions"], *check["obstacles"]])
    return f"**Take care:** {escape(found)} {cite(check)}" if found else ""


def affected(check: Json, victims: Iterable[str] = ()) -> str:
    """`victims` need the service, whether or not the services file says so."""
    if "error" in check:
        return ""
    names = list(dict.fromkeys([*(each["name"] for each in check["dependents"]), *victims]))
    reach = f"A restart would affect {listing(names)}." if names else "No service lists it as a dependency."
    record = f" Its record: {escape(check['track_record'])}" if check["runs"] else ""
    return f"{reach}{record} {cite(check)}"


def _refusal(check: Json) -> str:
    return f"{escape(check['refusal'])} {cite(check)}" if check.get("refusal") else ""


def _next_step(check: Json, request: str) -> str:
    if refusal := _refusal(check):
        return f"A proposal would be refused: {refusal}"
    if waiting := check.get("already_proposed"):
        return f"Proposal #{waiting} already asks for this, and waits for a signature."
    return paragraphs("I have proposed nothing.", offer(request, "and I will"))


def _look_at_service(request: Request) -> Script[tuple[Json, Json]]:
    name = yield from service_of(request)
    status, check = yield from ask(call("get_service_status", name=name), check_restart(name))
    if "error" in status:
        raise CannotAnswer(failed(status))
    return status, check


def _look_at_incident(id_: str) -> Script[tuple[str, Json]]:
    found = yield from need("get_incident", incident_id=id_)
    said = [f"{incident_line(found['incident'])} {cite(found)}"]
    if name := found["incident"]["service"]:
        status = yield from one("get_service_status", name=name)
        said.append(failed(status) if "error" in status else status_line(status))
    check = yield from one("check_action", action="resolve_incident", arguments={"incident_id": id_})
    return paragraphs(*said, _warnings(check)), check


def tried(request: Request) -> Script[str]:
    """Answers "did the restart work?", and "I restarted it, and it did not help"."""
    status, check = yield from _look_at_service(request)
    record = check.get("track_record")
    known = f"The record of restarting it: {escape(record)} {cite(check)}" if record else ""
    return paragraphs(status_line(status), known, _warnings(check), one_at_a_time(request))


def impact(request: Request) -> Script[str]:
    status, check = yield from _look_at_service(request)
    prospect = _next_step(check, f"restart {status['service']['name']}")
    return paragraphs(
        status_line(status), affected(check), _warnings(check), one_at_a_time(request), prospect
    )


def resolvable(request: Request) -> Script[str]:
    id_ = yield from incident_of(request)
    state, check = yield from _look_at_incident(id_)
    return paragraphs(state, one_at_a_time(request), _next_step(check, f"resolve {id_}"))


def restart(request: Request) -> Script[str]:
    status, check = yield from _look_at_service(request)
    name, state = status["service"]["name"], status["service"]["condition"]
    if refusal := _refusal(check):
        return paragraphs(status_line(status), f"I cannot propose that. {refusal}")
    closing = f"I am proposing a restart of **{name}**, as you asked. It waits for a signature."
    saying = paragraphs(status_line(status), affected(check), _warnings(check), closing)
    reason = " ".join([f"The engineer asked for it. {name} is {state}.", *check.get("cautions", [])])
    return (yield from propose("restart_service", saying, reason, name=name))


def resolve(request: Request) -> Script[str]:
    id_ = yield from incident_of(request, may_guess=False)
    state, check = yield from _look_at_incident(id_)
    if refusal := _refusal(check):
        return f"I cannot propose that. {refusal}"
    saying = paragraphs(
        state, f"I am proposing to resolve **{id_}**, as you asked. It waits for a signature."
    )
    reason = " ".join(["The engineer asked for it.", *check.get("cautions", [])])
    return (yield from propose("resolve_incident", saying, reason, incident_id=id_))


def outcome(result: Json, tool: str = "", incident: str = "") -> str:
    """`incident` is the one that the conversation is about, if that is still open."""
    said = f"Proposal #{result['proposal']}: **{result['status']}**. {escape(result['outcome'])}"
    if tool != "restart_service" or not incident:
        return said
    following = {
        "succeeded": offer(f"resolve {incident}", "once you are satisfied that it is over"),
        "failed": offer(
            f"investigate {incident}", "and I will look again, without proposing the same restart"
        ),
    }
    return paragraphs(said, following.get(result["status"], ""))
