"""A tool whose file says `mcp:`. The file is all that start-up reads, so the server need not be up."""

import json
from typing import Any

from django.conf import settings
from pydantic import BaseModel, Field

from agent.protocols.jsonrpc import Json
from agent.protocols.mcp import arguments
from agent.tools.definitions import STOPPING_S, Definition, caller_of
from agent.tools.manifest import Manifest
from agent.tools.tool import Context, Tool, ToolError
from core.text import digest
from integrations import http
from integrations.config import Config

KIND = "mcp"


class Section(Config):
    tool: str  # the server's name for it
    digest: str = Field(pattern="^[0-9a-f]{64}$")  # of the server's definition, as it was reviewed
    input_schema: Json


def digest_of(definition: Json) -> str:
    return digest([definition.get(key) for key in ("name", "description", "inputSchema", "annotations")])


def drift(transport: Json, offered: dict[str, Json]) -> str:
    """How the server's tool is no longer the one that was allowed, or ""."""
    name = transport["tool"]
    if name not in offered:
        return f"The MCP server no longer offers {name}."
    if digest_of(offered[name]) != transport["digest"]:
        return (
            f"The MCP server has changed {name}. To review the change, run `seconder mcp allow {name}`. "
            "Then run `seconder tools pin`, and restart Seconder."
        )
    return ""


def _text(block: Any) -> str:
    """Images, audio and files are left out, and links are not followed."""
    match block:
        case {"text": str(text)} | {"resource": {"text": str(text)}}:
            return text
        case {"type": "resource_link", "uri": str(uri)}:
            return f"[a link: {uri}]"
    return "[left out: content that is not text]"


def _outcome(result: Json) -> Json:
    """Wrapped in `result`, so that the server's keys cannot be taken for the governor's."""
    text = "\n".join(map(_text, result["content"]))
    if result.get("isError"):
        raise ToolError(text or "The tool failed, and gave no reason.")
    structured = result.get("structuredContent")
    if isinstance(structured, dict) and structured.keys() == {"result"}:
        return structured
    return {"result": text if structured is None else structured}


def tool_of(definition: Definition) -> Tool:
    heading, section = definition.heading, Section.model_validate(definition.heading.mcp)
    manifest = Manifest.model_validate({"egress": "internal"} | definition.manifest)
    if not heading.description or heading.arguments is not None or not manifest.untrusted:
        raise ValueError("an MCP tool needs a `description`, and takes no `arguments` or `untrusted: false`")

    def run(args: BaseModel, ctx: Context) -> Json:
        from agent.protocols.mcp import client  # loads `mcp`

        with client.connect(made.timeout_s, caller_of(ctx).headers) as session:
            if change := drift(made.transport, session.tools):
                raise ToolError(change, code="digest_mismatch")
            return _outcome(session.call(section.tool, arguments.given(args)))

    def how(given: Json) -> str:
        server = http.origin(settings.AGENT_MCP_URL) if settings.AGENT_MCP_URL else "(AGENT_MCP_URL is unset)"
        sent = json.dumps(given, sort_keys=True, ensure_ascii=False)
        return f"MCP server: {server}\nTool: {section.tool}\nArguments: {sent}"

    made = Tool(
        name=heading.name,
        description=heading.description,
        Args=arguments.model_of(heading.name, section.input_schema),
        run=run,
        manifest=manifest,
        # The address may hold a secret. As a digest, it still makes another server's tool another tool.
        transport={"kind": KIND, "server": digest(settings.AGENT_MCP_URL), **section.model_dump()},
        source=str(definition.path),
        how=how,
        stopping_s=STOPPING_S,
    )
    return made
