from pathlib import Path
from typing import Any

from django.core.management import call_command
from django.core.management.base import CommandParser

from audit.recording import COMMAND_LINE
from core import commands
from seconder.backups.restoring import restore


class Command(commands.Command):
    help = "Fill an empty database, of either kind, from a backup."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, help="A file made by `seconder backup`.")

    def prepare(self) -> None:
        """The backup says which schema to start from."""

    def handle(self, *args: Any, **options: Any) -> None:
        restore(options["path"], actor=COMMAND_LINE, say=self.say)
        call_command("audit", "verify", stdout=self.stdout)
