"""What the commands for people share."""

import sys
from contextlib import suppress
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from accounts.actions import generate_password
from core import commands
from core.text import storable


def _read_password() -> str:
    """Without the byte-order mark of a file saved on Windows, which nobody could type at sign-in."""
    with suppress(UnicodeDecodeError):
        if (line := sys.stdin.readline()) == storable(line):
            return line.removeprefix("\ufeff").rstrip("\r\n")
    raise CommandError("The password on standard input must be UTF-8 text.")


class PasswordCommand(commands.Command):
    """Takes a password from standard input, or makes one and prints it."""

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--password-stdin", action="store_true", help="Otherwise one is generated.")

    def use(self, password: str, options: dict[str, Any]) -> None:
        raise NotImplementedError

    def handle(self, *args: Any, **options: Any) -> None:
        given = options["password_stdin"]
        password = _read_password() if given else generate_password()
        self.use(password, options)
        if not given:
            self.stdout.write(f"Password: {password}")


class ReplacedCommand(BaseCommand):
    """Replaces one of Django's commands that would change a person without an audit entry."""

    requires_system_checks = []

    def run_from_argv(self, argv: list[str]) -> None:
        super().run_from_argv(argv[:2])  # the same answer, whatever the arguments

    def handle(self, *args: Any, **options: Any) -> None:
        raise CommandError(self.help)
