import sys
from typing import Any

from django.core.management.base import CommandParser

from accounts.actions import add_user, generate_password
from accounts.models import Role
from audit.recording import COMMAND_LINE
from core import commands


class Command(commands.Command):
    help = "Add a person."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--role", action="extend", nargs="+", required=True, choices=Role.values)
        parser.add_argument("--team", action="extend", nargs="+", default=[], help="Made if it is new.")
        parser.add_argument("--password-stdin", action="store_true", help="Otherwise one is generated.")

    def handle(self, *args: Any, **options: Any) -> None:
        given = options["password_stdin"]
        password = sys.stdin.readline().rstrip("\r\n") if given else generate_password()
        user = add_user(
            options["name"],
            password=password,
            roles=options["role"],
            teams=options["team"],
            actor=COMMAND_LINE,
        )
        self.stdout.write(f"Added {user} ({', '.join(user.roles)}).")
        if not given:
            self.stdout.write(f"Password: {password}")
