"""Scripts about a write: what it would do, proposing it, and how it ended."""

from collections.abc import Iterable

from agent.chat.commands import spell
from agent.investigator.phrases import (
    cite,
    failed,
    incident_line,
    offer,
    paragraphs,
    plainly,
    proposal_link,
    status_line,
)
from agent.investigator.reading.questions import ACTIONS, ON_INCIDENTS
from agent.investigator.request import Request
from agent.investigator.scope import incident_of, need, service_of
from agent.investigator.script import Call, CannotAnswer, Json, Script, ask, call, one
from approvals.proposing import MAX_REASON
from core.errors import listing
from core.text import shorten
from core.web.markdown import escape


def propose(tool: str, saying: str, reason: str, **arguments: object) -> Script[str]:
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
    return f"{plainly(check['refusal'])} {cite(check)}" if check.get("refusal") else ""


def _dry_run(request: Request) -> Script[tuple[Call, str, Json]]:
    """The write that is meant, how its target stands, and what `check_action` says."""
    if request.verb in ON_INCIDENTS:
        id_ = yield from incident_of(request, may_guess=request.intent != "order")
        found = yield from need("get_incident", incident_id=id_)
        target, state = {"incident_id": id_}, f"{incident_line(found['incident'])} {cite(found)}"
    else:
        found = yield from need("get_service_status", name=(yield from service_of(request)))
        target, state = {"name": found["service"]["name"]}, status_line(found)
    write = call(ACTIONS[request.verb], **target, **request.arguments)
    if request.verb == "scale" and not request.arguments:
        raise CannotAnswer(
            paragraphs(
                f"To how many replicas? {state}",
                offer(f"{spell(write.tool, **target)} replicas=", "and a number"),
            )
        )
    return write, state, (yield from one("check_action", action=write.tool, arguments=write.arguments))


def _consequences(request: Request, check: Json) -> list[str]:
    return [affected(check) if request.verb == "restart" else "", _warnings(check)]


def impact(request: Request) -> Script[str]:
    write, state, check = yield from _dry_run(request)
    if refusal := _refusal(check):
        lead, closing = f"A proposal would be refused: {refusal}", ""
    elif waiting := check.get("already_proposed"):
        lead, closing = f"{proposal_link(waiting)} already asks for this, and waits for a signature.", ""
    else:
        lead = f"I have proposed nothing. It would be: **{escape(check.get('title') or write.tool)}**."
        closing = offer(spell(write.tool, **write.arguments), "and I will propose it")
    return paragraphs(lead, state, *_consequences(request, check), closing)


def order(request: Request) -> Script[str]:
    write, state, check = yield from _dry_run(request)
    if refusal := _refusal(check):
        return paragraphs(f"I cannot propose that. {refusal}", state)
    title = escape(check.get("title") or write.tool)
    lead = f"I am proposing this, as you asked: **{title}**. It waits for a signature."
    saying = paragraphs(lead, state, *_consequences(request, check))
    reason = " ".join(["The engineer asked for it.", *check.get("cautions", [])])
    return (yield from propose(write.tool, saying, reason, **write.arguments))


def outcome(result: Json, tool: str = "", incident: str = "") -> str:
    """`incident` is the one that the conversation is about, if that is still open."""
    said = f"Proposal #{result['proposal']}: **{result['status']}**. {escape(result['outcome'])}"
    if tool in (ACTIONS[verb] for verb in ON_INCIDENTS) or not incident:
        return said
    following = {
        "succeeded": offer(f"resolve {incident}", "once you are satisfied that it is over"),
        "failed": offer(f"investigate {incident}", "and I will look again, without proposing the same"),
    }
    return paragraphs(said, following.get(result["status"], ""))
