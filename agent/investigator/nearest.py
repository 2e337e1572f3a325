"""The reply to what was not understood: the commands that come nearest to it."""

from difflib import get_close_matches

from agent.chat.commands import spell
from agent.investigator.reading.questions import ACTIONS, QUESTIONS, SUBJECTS, generalised
from agent.investigator.reading.vocabulary import meanings_of
from agent.investigator.request import Request
from agent.investigator.script import Button, Reply, message
from agent.tools.tool import BUILT_IN, Tool
from core.errors import listing
from core.text import shorten
from core.web.markdown import escape

MAX_OFFERED = 3
_OF_A_SERVICE = ("status", "well", "bad", "logs", "error", "investigate", "version", *ACTIONS)


def _closeness(tool: Tool, request: Request) -> float:
    """A built-in tool comes near if the message holds all that one of its questions needs, or names it."""
    meant = request.meanings - SUBJECTS
    if tool.is_write and (request.has("not", "past") or request.is_question):
        return 0
    asked = [each for question in QUESTIONS if question.tool == tool.name for each in question.alternatives]
    score: float = max((len(each) for each in asked if each <= generalised(meant)), default=0)
    score += 2 * (ACTIONS.get(request.verb) == tool.name)
    name = tool.name.lower().replace("-", "_").split("_")
    score += 2 * sum(bool(get_close_matches(word, name, cutoff=0.85)) for word in request.unknown[:20])
    if tool.source != BUILT_IN:
        described = tool.description.lower().split()
        score += sum(bool(meant & (meanings_of(word) or set())) for word in name)
        score += sum(word in described for word in request.unknown if len(word) > 3) / 2
    return score


def _button(tool: Tool, request: Request) -> Button | None:
    """With what the message gave. Only a team's own command may end with a key that is still to be filled in."""
    keys, required = tool.schema["properties"], tool.schema.get("required", [])
    given = {"service": request.service, "incident_id": request.incident}
    if tool.source == BUILT_IN:
        given |= {"name": request.service, "level": request.level}
        given |= (
            {"query": request.text or " ".join(request.unknown[:8])}
            if tool.name.startswith("search_")
            else {}
        )
    arguments = {key: value for key, value in (given | request.arguments).items() if key in keys and value}
    missing = [f"{key}=" for key in required if key not in arguments]
    if tool.source == BUILT_IN and (missing or (tool.name == "rank_causes" and not arguments)):
        return None
    command = " ".join([spell(tool.name, **arguments), *missing[:1]])
    if not (tool.source == BUILT_IN and "since" in keys and request.period and request.period.arguments):
        return message(command)
    target = spell(tool.name, **arguments, **request.period.arguments)
    return Button(kind="message", label=f"{command} ({request.period})", target=target)


def not_understood(request: Request, tools: list[Tool]) -> Reply:
    scores = {tool: _closeness(tool, request) for tool in tools}
    near = sorted((tool for tool in tools if scores[tool] >= 1), key=lambda tool: -scores[tool])
    buttons = [button for tool in near if (button := _button(tool, request))]
    if request.incident:
        buttons.append(message(spell("get_incident", incident_id=request.incident)))
    if request.service:
        buttons.append(message(spell("get_service_status", name=request.service)))
    if not buttons and len(request.unknown) == 1 and request.has(*_OF_A_SERVICE):  # it may be a wrong name
        buttons.append(message("/list_services"))
    offered = list({button["target"]: button for button in buttons}.values())[:MAX_OFFERED]
    words = listing(f"“{escape(shorten(word, 40))}”" for word in list(dict.fromkeys(request.unknown))[:5])
    why = f"I could not place {words}." if request.unknown else "I could not read it as one question."
    closing = "These commands come nearest:" if offered else "No command comes near it."
    said = f"I did not understand that, and have done nothing. {why} {closing}"
    return Reply(said, offered or [message("/help")], understood=False)
