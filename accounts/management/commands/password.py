from typing import Any

from django.core.management.base import CommandParser

from accounts.actions import set_password
from accounts.management.base import PasswordCommand
from accounts.queries import user_named
from audit.recording import COMMAND_LINE


class Command(PasswordCommand):
    help = "Give a person a new password, and end their sessions and tokens."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        super().add_arguments(parser)

    def use(self, password: str, options: dict[str, Any]) -> None:
        user = user_named(options["name"])
        set_password(user, password, actor=COMMAND_LINE)
        self.stdout.write(f"Changed the password of {user}. Their sessions and tokens are ended.")
        if not user.is_active:
            self.stdout.write(f"The account is disabled. To enable it: seconder disable {user} --undo")
