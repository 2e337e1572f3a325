"""`/TOOL key=value …`: any tool of the registry as a message. Its schema says how each value is read."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils import timezone

from agent.tools.arguments import MOMENT
from agent.tools.tool import Tool
from core.errors import Refusal, listing
from core.text import quote

Json = dict[str, Any]

_COMMAND = re.compile(r"/([\w-]*)(?:\s+|\Z)")
_KEY = re.compile(r"([\w-]+)=")
_IN_QUOTES = re.compile(r"(?s)\"((?:[^\"\\]|\\.)*)\"(?!\S)|'([^']*)'(?!\S)|[“„](.*?)[”“](?!\S)")
_UP_TO_A_KEY = re.compile(r"(?s).*?(?=\s+[\w-]+=|\Z)")
_PLAIN = re.compile(r"[\w.:/@+-]+")


@dataclass(frozen=True)
class Command:
    name: str
    rest: str


def command_in(text: str) -> Command | None:
    """A path, such as /var/log, is none."""
    found = _COMMAND.match(text)
    return Command(found[1], text[found.end() :]) if found else None


def spell(tool: str, /, **arguments: Any) -> str:
    """The command that makes this call."""

    def written(value: Any) -> str:
        if not isinstance(value, str):
            return json.dumps(value, ensure_ascii=False)
        return value if _PLAIN.fullmatch(value) else '"' + re.sub(r'(["\\])', r"\\\1", value) + '"'

    return " ".join([f"/{tool}", *(f"{key}={written(value)}" for key, value in arguments.items())])


def usage(tool: Tool) -> str:
    required = tool.schema.get("required", ())
    keys = (f"{key}=…" if key in required else f"[{key}=…]" for key in tool.schema["properties"])
    return " ".join([f"/{tool.name}", *keys])


def field_of(tool: Tool, key: str) -> Json:
    about: Json = tool.schema["properties"].get(key, {})
    named: Json = tool.schema.get("$defs", {}).get(about.get("$ref", "").rpartition("/")[2], {})
    return named | about


def _value(rest: str, *, keyed: bool, is_text: bool) -> tuple[str, str]:
    """A value, and what follows it. After a key it may have spaces, and runs up to the next key."""
    if found := _IN_QUOTES.match(rest):
        inner = found[found.lastindex or 0]
        return re.sub(r'\\(["\\])', r"\1", inner) if found.lastindex == 1 else inner, rest[found.end() :]
    if rest.startswith(("[", "{")) and not is_text:
        try:
            _, end = json.JSONDecoder().raw_decode(rest)
        except (ValueError, RecursionError):
            raise Refusal("invalid", f"{quote(rest)} is not valid JSON.") from None
        return rest[:end], rest[end:]
    if rest.startswith(('"', "'", "“", "„")):
        raise Refusal("invalid", f"The quotation marks in {quote(rest)} do not enclose a whole value.")
    found = _UP_TO_A_KEY.match(rest) if keyed else re.match(r"\S*", rest)
    assert found  # either may be empty
    return found[0].strip(), rest[found.end() :]


def _pairs(tool: Tool, rest: str) -> Iterator[tuple[str, str]]:
    """Values without a key come first, and fill the required arguments in order, or else the first one."""
    keys = list(tool.schema["properties"])
    unfilled = list(tool.schema.get("required") or keys[:1])
    while rest := rest.lstrip():
        if keyed := _KEY.match(rest):
            key, rest, unfilled = keyed[1], rest[keyed.end() :], []
        elif unfilled:
            key = unfilled.pop(0)
        else:
            raise Refusal("invalid", f"{quote(rest)} has no key. {tool.name} takes: {listing(keys)}.")
        value, rest = _value(rest, keyed=bool(keyed), is_text=field_of(tool, key).get("type") == "string")
        yield key, value


def _typed(about: Json, text: str) -> Any:
    """What does not fit is passed on as text, and the governor says why."""
    if about.get("description") == MOMENT["description"]:
        with suppress(ValueError, OverflowError):
            time = datetime.fromisoformat(text)
            return (time if time.tzinfo else timezone.make_aware(time)).isoformat()
    if about.get("type") == "string":
        return text
    if about.get("type") == "array" and not text.startswith("["):
        return [_typed(about.get("items") or {}, each.strip()) for each in text.split(",") if each.strip()]
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        return text
    return value


def arguments_of(tool: Tool, rest: str, incident: str = "") -> Json:
    """`incident` is the page's, and stands in for a required `incident_id`. Times are in the current zone."""
    arguments: Json = {}
    for key, text in _pairs(tool, rest):
        if key in arguments:
            raise Refusal("invalid", f"{quote(key)} is given twice.")
        arguments[key] = _typed(field_of(tool, key), text)
    if incident and "incident_id" in tool.schema.get("required", ()):
        arguments.setdefault("incident_id", incident)
    return arguments
