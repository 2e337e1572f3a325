"""What may come next in a command that is being typed: its name, a key, or a value."""

import json
import re

from typing_extensions import TypedDict

from accounts.models import User
from agent.chat import commands
from agent.governor import controls
from agent.tools.tool import BUILT_IN, Tool
from core.text import shorten
from incidents import queries
from incidents.models import Runbook

MAX_CHOICES = 50
Choices = dict[str, str]  # each with a hint


class Completion(TypedDict):
    text: str  # the whole message, once this is chosen
    label: str
    hint: str


def _values(user: User, tool: Tool, key: str, typed: str) -> Choices:
    about = commands.field_of(tool, key)
    if "enum" in about or about.get("type") == "boolean":
        listed = about.get("enum", [True, False])
        return {each if isinstance(each, str) else json.dumps(each): "" for each in listed}
    if key == "service" or (key == "name" and tool.source == BUILT_IN and "skill" not in tool.name):
        return {one.name: one.condition for one in queries.worst_first(user)}
    if key == "incident_id":
        return {one.id: one.title for one in queries.open_incidents(user)[:MAX_CHOICES]}
    if key == "slug":
        found = Runbook.objects.filter(slug__icontains=typed).values_list("slug", "title")
        return dict(found[:MAX_CHOICES])
    return {}


def _keys(tool: Tool, before: str) -> Choices:
    required, found = tool.schema.get("required", ()), {}
    for key in sorted(tool.schema["properties"], key=lambda key: key not in required):
        if not re.search(rf"\s{re.escape(key)}=", before):
            about = commands.field_of(tool, key)
            hint = about.get("description") or about.get("type", "")
            found[f"{key}="] = f"Required: {hint}" if key in required else hint
    return found


def complete(user: User, text: str) -> list[Completion]:
    command = commands.command_in(text)
    if command is None:
        return []
    tools = {tool.name: tool for tool in controls.usable(user, user)}
    typed = re.split(r"\s", text)[-1]
    before = text.removesuffix(typed)
    if not before:
        typed = command.name
        choices = {f"/{name}": tool.description for name, tool in tools.items()}
    elif command.name not in tools:
        return []
    elif "=" in typed:
        key, _, typed = typed.partition("=")
        before, choices = f"{before}{key}=", _values(user, tools[command.name], key, typed)
    else:
        choices = _keys(tools[command.name], before)
    fitting = [label for label in choices if typed.lower() in label.lower()]
    fitting.sort(key=lambda label: not label.lower().lstrip("/").startswith(typed.lower()))
    return [
        {
            "text": before + label + ("" if label.endswith("=") else " "),
            "label": label,
            "hint": shorten(choices[label].partition("\n")[0], 120),
        }
        for label in fitting[:MAX_CHOICES]
    ]
