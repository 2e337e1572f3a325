from typing import Any

from django.core.management.base import CommandParser

from accounts.actions import add_user
from accounts.management.base import PasswordCommand
from accounts.models import Role
from audit.recording import COMMAND_LINE


class Command(PasswordCommand):
    help = "Add a person."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--role", action="extend", nargs="+", required=True, choices=Role.values)
        parser.add_argument("--team", action="extend", nargs="+", default=[], help="Made if it is new.")
        super().add_arguments(parser)

    def use(self, password: str, options: dict[str, Any]) -> None:
        name, roles, teams = options["name"], options["role"], options["team"]
        user = add_user(name, password=password, roles=roles, teams=teams, actor=COMMAND_LINE)
        self.stdout.write(f"Added {user} ({', '.join(user.roles)}).")
