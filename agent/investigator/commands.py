"""Carries out a `/command`: one call, after the reads that the governor wants before a proposal."""

from difflib import get_close_matches

from agent.chat.commands import Command, arguments_of, usage
from agent.investigator.phrases import bullets, cite, listed, paragraphs
from agent.investigator.script import Call, Json, Reply, Script, ask, call, message
from agent.tools import registry
from agent.tools.tool import BUILT_IN, Tool
from core.errors import Refusal
from core.text import canonical, shorten
from core.web.markdown import escape
from incidents.models import incident_id, incident_number
from incidents.queries import words_in

MAX_VALUE = 300


def _menu(tools: list[Tool]) -> Reply:
    lead = "Type `/` to complete a command. A write becomes a proposal, which a second person signs."
    return Reply(paragraphs(lead, bullets([f"`{usage(tool)}`" for tool in tools])), [])


def _unknown(name: str, tools: list[Tool]) -> Reply:
    names = [tool.name for tool in tools]
    close = [each for each in names if name.lower() in each] or get_close_matches(name.lower(), names)
    buttons = [message(f"/{each} ") for each in close[:3]] or [message("/help")]
    return Reply(f"There is no command /{escape(shorten(name, 64))}.", buttons, understood=False)


def _targets(tool: Tool, arguments: Json, services: list[str]) -> list[Call]:
    """A read of each service and incident that the arguments name, or the manifest of a tool that they name."""
    words = words_in({key: value for key, value in arguments.items() if key != "reason"})
    for each in [tool, *(registry.tools[word] for word in words & registry.tools.keys())]:
        words |= set(each.manifest.services)
    numbers = {incident_number(word) for word in words if not word.isdigit()}
    numbers.add(incident_number(str(arguments.get("incident_id", ""))))
    return [
        *(call("get_service_status", name=name) for name in sorted(words.intersection(services))),
        *(call("get_incident", incident_id=incident_id(number)) for number in sorted(filter(None, numbers))),
    ]


def _fields(result: Json) -> str:
    def shown(value: object) -> str:
        return escape(shorten(value if isinstance(value, str) else canonical(value), MAX_VALUE))

    return listed([f"{escape(key)}: {shown(value)}" for key, value in result.items() if key != "call"])


def _run(tool: Tool, arguments: Json, services: list[str]) -> Script[Reply]:
    if tool.is_write:
        yield from ask(*_targets(tool, arguments, services))
    saying = f"I am proposing `{tool.name}`, as you asked." if tool.is_write else ""
    [result] = yield from ask(Call(tool.name, arguments), saying=saying)
    if {"error", "code"} <= result.keys():
        return Reply(f"`{tool.name}` did not go through. {escape(str(result['error']))} {cite(result)}", [])
    if tool.source == BUILT_IN:
        return Reply(f"`{tool.name}` answered, as its card shows. {cite(result)}", [])
    return Reply(paragraphs(f"`{tool.name}` answered: {cite(result)}", _fields(result)), [])


def prepare(command: Command, page: str, usable: list[Tool]) -> Call | Reply:
    """The call that it asks for, or why there is none. A tool that is not usable is still the governor's to refuse."""
    tool = registry.tools.get(command.name) or registry.tools.get(command.name.lower())
    if tool is None:
        return _menu(usable) if command.name.lower() in ("", "help") else _unknown(command.name, usable)
    try:
        return Call(tool.name, arguments_of(tool, command.rest, page))
    except Refusal as refusal:
        return Reply(f"{escape(refusal.detail)} Write it as `{usage(tool)}`.", [], understood=False)


def carry_out(wanted: Call, services: list[str]) -> Script[Reply]:
    return _run(registry.tools[wanted.tool], wanted.arguments, services)
