from typing import Any

from django.core.management.base import CommandParser

from accounts import tokens
from accounts.queries import user_named
from audit.recording import COMMAND_LINE
from core import commands


class Command(commands.Command):
    help = "Print a new API token for a person."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(tokens.issue(user_named(options["name"]), actor=COMMAND_LINE))
