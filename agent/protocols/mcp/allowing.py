"""The allow-list: a file in AGENT_TOOLS_DIR for each of the server's tools that the operator has chosen."""

import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml
from django.conf import settings
from pydantic import ValidationError

from agent.protocols.jsonrpc import Json
from agent.protocols.mcp import remote
from agent.tools import definitions, registry
from agent.tools.tool import NAME, Tool
from core.errors import NotFound, Refusal, listing
from core.text import canonical, explain, quote, shorten
from integrations.errors import IntegrationError
from integrations.files.text import FileError
from masking import map_text, mask_secrets
from masking.untrusted import find_injections

MAX_DESCRIPTION = 2000
MAX_DEFINITION_BYTES = 32_000
LEFT_OUT = "(Left out: the server's text read like instructions.)"
HEADING = (
    "# A tool of the server at AGENT_MCP_URL. Its texts came from there and go to the model: read them.\n"
    "# Only `side_effect: read` lets it run without a signature. Delete this file to take the tool away.\n"
)


@dataclass(frozen=True)
class Draft:
    path: Path
    before: str
    text: str
    flagged: list[str]  # phrases, in texts that were left out


def allowed() -> dict[str, Tool]:
    """By the server's names for them."""
    theirs = (tool for tool in registry.tools.values() if tool.transport["kind"] == remote.KIND)
    return {tool.transport["tool"]: tool for tool in theirs}


def offered() -> dict[str, Json]:
    from agent.protocols.mcp import client  # loads `mcp`

    with client.connect() as session:
        return session.tools


def check() -> str:
    """For `seconder doctor`. It calls no tool."""
    ours = allowed()
    try:
        theirs = offered()
    except IntegrationError as error:
        raise IntegrationError(f"{error} Until it answers, its tools fail; all others work.") from None
    if changes := [change for tool in ours.values() if (change := remote.drift(tool.transport, theirs))]:
        raise IntegrationError(" ".join(changes))
    return f"It answers. Allowed: {len(ours)} of its {len(theirs)} tools. `seconder mcp list` shows them."


def _free_name(name: str, taken: set[str]) -> str:
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    for candidate in (plain, f"mcp_{plain}"[:64]):
        if NAME.fullmatch(candidate) and candidate.lower() not in taken:
            return candidate
    raise ValueError(f"the name {candidate} is taken")


def _screened(text: str) -> str:
    return LEFT_OUT if find_injections(text) else mask_secrets(text)


def _check_loads(text: str) -> None:
    """A file that would stop start-up is never written."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "draft.tool.yaml")
        path.write_text(text, encoding="utf-8")
        _ = remote.tool_of(definitions.read(path)).validated().signature


def _draft(name: str, definition: Json, taken: set[str], *, read: bool) -> Draft:
    if len(canonical(definition).encode()) > MAX_DEFINITION_BYTES:
        raise ValueError(f"its definition is over {MAX_DEFINITION_BYTES:,} bytes")
    if known := allowed().get(name):
        path = Path(known.source)
        stated = definitions.read_mapping(path)
    else:
        stated = {"name": _free_name(name, taken), "side_effect": "write", "egress": "internal"}
        path = Path(settings.AGENT_TOOLS_DIR).expanduser() / f"{stated['name']}{definitions.SUFFIXES[0]}"
        if path.exists():
            raise ValueError(f"{path} is in the way")
        taken.add(stated["name"].lower())
    description = str(definition.get("description") or "").strip() or name
    schema = definition.get("inputSchema")
    stated |= {
        "description": shorten(_screened(description), MAX_DESCRIPTION),
        "mcp": {
            "tool": name,
            "digest": remote.digest_of(definition),
            "input_schema": map_text(schema, _screened),
        },
        **({"side_effect": "read"} if read else {}),
    }
    # Beyond ASCII, characters are escaped, so that the operator sees all that the model will.
    text = HEADING + yaml.safe_dump(json.loads(json.dumps(stated)), sort_keys=False, width=110)
    _check_loads(text)
    before = path.read_text(encoding="utf-8") if known else ""
    return Draft(path, before, text, find_injections([description, schema]))


def drafts(names: list[str], *, read: bool) -> list[Draft]:
    """The files for these tools, as the server has them now. One that exists keeps its manifest."""
    if not settings.AGENT_TOOLS_DIR:
        raise Refusal("invalid", "Set AGENT_TOOLS_DIR to a folder first: each allowed tool is a file there.")
    theirs, taken, made = offered(), set(map(str.lower, registry.tools)), []
    for name in dict.fromkeys(names):
        if name not in theirs:
            raise NotFound(
                f"The server has no tool {quote(name)}. Tools: {listing(map(quote, sorted(theirs)))}."
            )
        try:
            made.append(_draft(name, theirs[name], taken, read=read))
        except (ValueError, TypeError, AttributeError, FileError) as error:  # a schema can hold anything
            problem = explain(error) if isinstance(error, ValidationError) else str(error)
            raise Refusal(
                "invalid", f"{quote(name)} cannot be allowed: {problem}. Nothing was written."
            ) from None
    return made
