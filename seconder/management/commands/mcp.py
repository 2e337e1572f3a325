import difflib
from typing import Any

from django.core.management.base import CommandError, CommandParser

from agent.protocols.mcp import allowing, remote
from core import commands
from core.text import quote
from integrations.errors import IntegrationError


class Command(commands.Command):
    help = "List and allow the tools of the server at AGENT_MCP_URL."

    def add_arguments(self, parser: CommandParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        verbs.add_parser("list", help="Show the server's tools, and which are allowed.")
        allow = verbs.add_parser("allow", help="Write each tool's definition into AGENT_TOOLS_DIR.")
        allow.add_argument("names", nargs="+")
        allow.add_argument("--read", action="store_true", help="They change nothing, and need no signature.")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            if options["verb"] == "list":
                self.show()
            else:
                self.allow(options["names"], read=options["read"])
        except IntegrationError as error:
            raise CommandError(str(error)) from None

    def show(self) -> None:
        ours, theirs = allowing.allowed(), allowing.offered()
        for name in sorted({*ours, *theirs}):
            status = "not allowed"
            if tool := ours.get(name):
                status = remote.drift(tool.transport, theirs)
                status = status or f"allowed as {tool.name}, {tool.manifest.side_effect}"
            # Quoted, since the server's control characters must not reach a terminal.
            about = quote(str(theirs.get(name, {}).get("description") or ""))
            self.stdout.write(f"{name if name.isprintable() else quote(name)}: {status}\n    {about}")

    def allow(self, names: list[str], *, read: bool) -> None:
        for draft in allowing.drafts(names, read=read):
            try:
                draft.path.write_text(draft.text, encoding="utf-8")
            except OSError as error:
                raise CommandError(f"Cannot write {draft.path}: {error.strerror}.") from None
            sides = (draft.before.splitlines(), draft.text.splitlines(), str(draft.path), str(draft.path))
            self.stdout.write(
                "\n".join(difflib.unified_diff(*sides, lineterm="")) or f"{draft.path}: unchanged"
            )
            for phrase in draft.flagged:
                self.stderr.write(
                    f"Warning: a text was left out, since it reads like instructions: {phrase!r}"
                )
        self.stdout.write("Review what changed, run `seconder tools pin`, then restart Seconder.")
