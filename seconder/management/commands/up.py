from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from accounts.actions import add_user, generate_password
from accounts.models import Role
from accounts.queries import people
from audit.recording import COMMAND_LINE
from core import commands
from incidents.models import Service
from seconder.runtime import serving

FIRST_USER = "admin"


class Command(commands.Command):
    help = "Run the web server, the workers and the scheduler."

    def add_arguments(self, parser: CommandParser) -> None:
        serving.add_address_arguments(parser)

    def prepare(self) -> None:
        commands.migrate()

    def handle(self, *args: Any, **options: Any) -> None:
        serving.listen(options["host"], options["port"]).close()
        if options["host"] in serving.EVERY_ADDRESS and not settings.SECONDER_URL:
            self.say("Set SECONDER_URL to the address that people will use: other host names are refused.")
        if not people().exists():
            password = generate_password()
            roles = [Role.ADMIN, Role.ENGINEER, Role.APPROVER]
            add_user(FIRST_USER, password=password, roles=roles, actor=COMMAND_LINE)
            self.say(
                f"Made the first user. The password is shown only now.\n\n  {FIRST_USER}  {password}\n\n"
                "A proposal needs a second person to sign it:\n\n  seconder adduser NAME --role approver\n"
            )
        if not Service.objects.exists():
            self.say(
                "No services yet. Describe them in a YAML file (docs/setup.md shows one), then run:\n\n"
                "  seconder load services services.yaml\n"
            )
        self.say(f"Starting, with data in {settings.DATA_DIR}")
        serving.serve(
            options["host"],
            options["port"],
            on_ready=lambda url: self.say(f"Seconder is ready at {url} (Ctrl-C stops it)"),
        )
