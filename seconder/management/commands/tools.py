import json
import multiprocessing
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import yaml
from django.core.management.base import CommandError, CommandParser
from django.db import connections
from django.utils import timezone

from accounts.queries import user_named
from agent.governor import calls, controls, sequence
from agent.governor.request import Caller
from agent.models import ToolCall
from agent.tools import definitions, registry
from agent.tools.tool import BUILT_IN
from audit.recording import COMMAND_LINE
from core import commands

DRAFT = "# The manifest of {name}. Only `side_effect: read` lets it run without a signature.\n"


class Command(commands.Command):
    help = "List, call, describe and pin tools."

    def add_arguments(self, parser: CommandParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        verbs.add_parser("list", help="Show each tool's signature, side effect and pin.")
        call = verbs.add_parser("call", help="Run a read through the governor, and print its result.")
        call.add_argument("name")
        call.add_argument("arguments", nargs="*", help="KEY=VALUE, or one JSON object.")
        call.add_argument("--user", "--as", required=True, help="The person to call it as.")
        verbs.add_parser("new", help="Draft NAME.tool.yaml beside a function.").add_argument("name")
        pin = verbs.add_parser("pin", help="Record definitions as they are now.")
        pin.add_argument("names", nargs="*", help="By default, every tool that is not built in.")

    def handle(self, *args: Any, **options: Any) -> None:
        match options["verb"]:
            case "list":
                self.show()
            case "call":
                self.call(options["name"], options["arguments"], options["user"])
            case "new":
                self.draft(options["name"])
            case _:
                self.pin(options["names"])

    def show(self) -> None:
        for summary in controls.summaries():
            tool = summary.tool
            notes = f"{tool.manifest.side_effect}, {summary.pin}"
            off = ", switched off" if summary.state.disabled else ""
            self.stdout.write(f"{tool.signature}\n    {notes}{off}; {tool.source}")

    def call(self, name: str, words: list[str], user: str) -> None:
        call = _run(sequence.submit(Caller(user_named(user), "cli"), name, _arguments(name, words)))
        if call.code:
            raise CommandError(f"{call.code}: {call.error}")
        for phrase in call.warnings:
            self.stderr.write(f"Warning: the result holds text that reads like instructions: {phrase!r}")
        self.stdout.write(json.dumps(call.result, indent=2, ensure_ascii=False))

    def draft(self, name: str) -> None:
        tool = registry.named(name)
        if not tool.source.endswith(".py"):
            raise CommandError(f"{name} is not a function in AGENT_TOOLS_DIR. Its source: {tool.source}.")
        if tool.manifest_file:
            raise CommandError(f"{name} already has a manifest. Edit {tool.manifest_file}.")
        path = Path(tool.source).with_name(name + definitions.SUFFIXES[0])
        manifest = {"name": name, **tool.manifest.model_dump(mode="json"), "timeout_s": tool.timeout_s}
        try:
            with path.open("x", encoding="utf-8") as file:
                file.write(DRAFT.format(name=name) + yaml.safe_dump(manifest, sort_keys=False))
        except OSError as error:
            raise CommandError(f"Cannot write {path}: {error.strerror}.") from None
        self.stdout.write(f"Wrote {path}. Edit it, then restart Seconder.")

    def pin(self, names: list[str]) -> None:
        theirs = [tool for tool in registry.tools.values() if tool.source != BUILT_IN]
        tools = [registry.named(name) for name in names] or theirs
        for tool in tools:
            changed = controls.pin(tool, actor=COMMAND_LINE)
            self.stdout.write(f"{tool.name} {tool.digest} {'pinned' if changed else 'unchanged'}")
        if not tools:
            self.stdout.write("AGENT_TOOLS_DIR holds no tools. To pin a built-in one, name it.")


def _arguments(name: str, words: list[str]) -> Any:
    if len(words) == 1 and words[0].lstrip().startswith(("{", "[")):
        return _json(words[0])  # if it is broken, the governor says so
    known = registry.tools[name].schema["properties"] if name in registry.tools else {}
    arguments = {}
    for key, equals, value in (word.partition("=") for word in words):
        if not equals or key in arguments:
            raise CommandError("Give each argument once, as KEY=VALUE, or all as one JSON object.")
        arguments[key] = value if known.get(key, {}).get("type") == "string" else _json(value)
    return arguments


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _run(call: ToolCall) -> ToolCall:
    """In a process of its own, as on a worker: no worker need be up, and a hung call can be killed."""
    if calls.has_ended(call):
        return call
    connections.close_all()
    child = multiprocessing.get_context("fork").Process(target=_work_on, args=[call])
    child.start()
    try:
        while child.is_alive() and not calls.has_ended(call):
            child.join(calls.POLL_EVERY_S)
    finally:
        child.kill()
        child.join()
    if not calls.has_ended(call):
        calls.recover(call)
    return calls.wait(call)


def _work_on(call: ToolCall) -> None:
    with redirect_stdout(sys.stderr):
        while not calls.has_ended(call):
            sequence.perform_here(call)
            time.sleep(max((call.due_at - timezone.now()).total_seconds(), 0))
