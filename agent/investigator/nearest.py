"""The reply to what was not understood: the commands that come nearest to it."""

from difflib import get_close_matches

from agent.chat.commands import spell
from agent.investigator.reading.questions import ACTIONS, QUESTIONS, SUBJECTS
from agent.investigator.reading.vocabulary import meanings_of
from agent.investigator.request import Request
from agent.investigator.script import Reply, message
from agent.tools.tool import BUILT_IN, Tool
from core.errors import listing
from core.text import shorten
from core.web.markdown import escape

MAX_OFFERED = 3


def _closeness(tool: Tool, request: Request) -> float:
    meant = request.meanings - SUBJECTS
    asked = [each for question in QUESTIONS if question.tool == tool.name for each in question.alternatives]
    score = max((len(each & meant) / len(each) for each in asked), default=0.0)
    if tool.is_write and request.has("not"):
        return 0
    score += ACTIONS.get(request.verb) == tool.name
    name = tool.name.lower().replace("-", "_").split("_")
    score += 2 * sum(bool(get_close_matches(word, name, cutoff=0.85)) for word in request.unknown[:20])
    if tool.source != BUILT_IN:
        described = tool.description.lower().split()
        score += sum(bool(meant & (meanings_of(word) or set())) for word in name)
        score += sum(word in described for word in request.unknown if len(word) > 3) / 2
    return score


def _command(tool: Tool, request: Request) -> str:
    """With what the message gave. If a required argument is missing, it ends with that key, to be filled in."""
    keys, required = tool.schema["properties"], tool.schema.get("required", [])
    given = {"service": request.service, "incident_id": request.incident, **request.arguments}
    if tool.source == BUILT_IN:
        given |= {
            "name": request.service,
            "level": request.level,
            **(request.period.arguments if request.period else {}),
        }
        given |= (
            {"query": request.text or " ".join(request.unknown[:8])}
            if tool.name.startswith("search_")
            else {}
        )
    arguments = {key: value for key, value in given.items() if key in keys and value}
    return " ".join(
        [spell(tool.name, **arguments), *[f"{key}=" for key in required if key not in arguments][:1]]
    )


def not_understood(request: Request, tools: list[Tool]) -> Reply:
    scores = {tool: _closeness(tool, request) for tool in tools}
    scores = {
        tool: score for tool, score in scores.items() if score and score >= min(1, max(scores.values()))
    }
    commands = [_command(tool, request) for tool in sorted(scores, key=lambda tool: -scores[tool])]
    general = [spell("get_incident", incident_id=request.incident)] if request.incident else []
    general += [spell("get_service_status", name=request.service)] if request.service else []
    general += ["/list_services"] if len(request.unknown) == 1 and not general else []
    offered = list(dict.fromkeys([*commands, *general, *([] if commands else ["/list_incidents", "/help"])]))
    words = listing(f"“{escape(shorten(word, 40))}”" for word in list(dict.fromkeys(request.unknown))[:5])
    why = f"I could not place {words}." if request.unknown else "I could not read it as one question."
    said = f"I did not understand that, and have done nothing. {why} These commands come nearest:"
    return Reply(said, [message(each) for each in offered[:MAX_OFFERED]], understood=False)
