from typing import Any

from django.core.management.base import CommandParser

from accounts.actions import set_active
from accounts.queries import user_named
from audit.recording import COMMAND_LINE
from core import commands


class Command(commands.Command):
    help = "End a person's access at once: sessions, open pages and tokens."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--undo", action="store_true", help="Let them sign in again.")

    def handle(self, *args: Any, **options: Any) -> None:
        user = user_named(options["name"])
        set_active(user, options["undo"], actor=COMMAND_LINE)
        self.stdout.write(f"{user} is {'enabled' if user.is_active else 'disabled'}.")
