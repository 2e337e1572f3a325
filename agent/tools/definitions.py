"""A `*.tool.yaml` file: the manifest of a tool written in Python, or a whole tool by its transport."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from agent.tools.manifest import Manifest
from agent.tools.parameters import ArgumentName, Parameter, model_of
from agent.tools.tool import Context, Tool
from integrations.executors.endpoint import Endpoint
from integrations.executors.program import Program
from integrations.executors.tool_calls import Identity
from integrations.files.documents import parse_yaml
from integrations.files.text import MEGABYTE, FileError, read_text

SUFFIXES = (".tool.yaml", ".tool.yml")
# A transport stops itself at the tool's time limit. Its worker is killed only if that takes longer than this.
STOPPING_S = 3


class Heading(BaseModel):
    """The keys that name a tool and its transport. Other keys belong to the manifest or the command."""

    model_config = ConfigDict(extra="ignore", str_strip_whitespace=True)

    name: str
    description: str = ""
    arguments: dict[ArgumentName, Parameter] | None = None
    native: str | None = Field(None, min_length=1)
    http: str | dict[str, Any] | None = None
    mcp: dict[str, Any] | None = None


@dataclass(frozen=True)
class Definition:
    path: Path
    heading: Heading
    manifest: dict[str, Any]  # only what the file states
    program: dict[str, Any]

    @property
    def is_python(self) -> bool:
        return not (self.program or self.heading.http or self.heading.mcp)


def read_mapping(path: Path) -> dict[str, Any]:
    """The one mapping in an operator's YAML file. A key that was left empty counts as not given."""
    documents = parse_yaml(path, read_text(path, MEGABYTE)) or [{}]
    if len(documents) > 1 or not isinstance(documents[0], dict):
        raise FileError(path, "it must hold one mapping of keys to values, and no second document.")
    return {key: value for key, value in documents[0].items() if value is not None}


def read(path: Path) -> Definition:
    data = read_mapping(path)
    if "transport" in data:
        raise ValueError(
            "transport: give it by its own key: `native: module:name`, `http: URL` or `command: [program, …]`"
        )
    heading = Heading.model_validate({"name": path.name.rsplit(".", 2)[0], **data})
    program = {key: value for key, value in data.items() if key in Program.model_fields}
    manifest = {key: data[key] for key in data if key not in program and key not in Heading.model_fields}
    Manifest.model_validate(manifest)
    if program and "command" not in program:
        raise ValueError(f"`{next(iter(program))}` only goes with `command`")
    if sum(map(bool, (program, heading.http, heading.native, heading.mcp))) > 1:
        raise ValueError("give only one of `native`, `http` and `command`, and none of them beside `mcp`")
    definition = Definition(path, heading, manifest, program)
    if definition.is_python and heading.arguments is not None:
        raise ValueError("`arguments` goes with `http` or `command`; a function's come from its type hints")
    return definition


def with_manifest(tool: Tool, definition: Definition) -> Tool:
    """A Python tool, with what its YAML file says of it."""
    in_code, in_file = tool.manifest, Manifest.model_validate(definition.manifest)
    both = in_code.model_fields_set & in_file.model_fields_set
    if "side_effect" in both and in_code.side_effect != in_file.side_effect:
        raise ValueError(f"side_effect is {in_file.side_effect} here, and {in_code.side_effect} in the code")
    return replace(
        tool,
        name=definition.heading.name,
        description=definition.heading.description or tool.description,
        manifest=Manifest.model_validate(in_code.model_dump(exclude_unset=True) | definition.manifest),
        manifest_file=str(definition.path),
    )


def caller_of(ctx: Context) -> Identity:
    return Identity(ctx.user.username, ctx.user.roles, [team.name for team in ctx.user.teams.all()])


def by_transport(definition: Definition) -> Tool:
    heading, transport = definition.heading, _transport(definition)
    manifest = Manifest.model_validate(
        {"egress": "internal" if heading.http else "none"} | definition.manifest
    )
    if not heading.description:
        raise ValueError("description: the model needs one, to know when to call this tool")
    if unknown := sorted(transport.placeholders - set(heading.arguments or {})):
        raise ValueError(
            f"{{{unknown[0]}}} is not among `arguments`. If it is no argument, write {{ {unknown[0]} }}"
        )

    def run(args: BaseModel, ctx: Context) -> Any:
        return transport.call(args.model_dump(mode="json", by_alias=True), caller_of(ctx), made.timeout_s)

    # As written, so that moving the folder changes no pin.
    written = {"kind": "command", **definition.program}
    made = Tool(
        name=heading.name,
        description=heading.description,
        Args=model_of(heading.name, heading.arguments or {}, transport.render),
        run=run,
        manifest=manifest,
        transport=written if isinstance(transport, Program) else {"kind": "http", **transport.model_dump()},
        source=str(definition.path),
        how=transport.describe,
        fingerprints=transport.fingerprints if isinstance(transport, Program) else dict,
        check=transport.check,
        stopping_s=STOPPING_S,
    )
    return made


def _transport(definition: Definition) -> Endpoint | Program:
    if not (http := definition.heading.http):
        return Program.model_validate(definition.program, context={"base": definition.path.parent})
    method = "GET" if Manifest.model_validate(definition.manifest).side_effect == "read" else "POST"
    return Endpoint.model_validate({"method": method} | ({"url": http} if isinstance(http, str) else http))
