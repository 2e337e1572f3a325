from datetime import datetime
from typing import Any

from django.core.management.base import CommandParser

from accounts import tokens
from accounts.models import Token
from accounts.queries import user_named
from audit.recording import COMMAND_LINE
from core import commands


def _day(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d}" if time else "never"


def _line(token: Token) -> str:
    dates = f"expires {_day(token.expires_at):<10}  last sent {_day(token.presented_at):<10}"
    return f"{token.pk:>4}  {token.state:<7}  {dates}  {token.label}".rstrip()


class Command(commands.Command):
    help = "Print a new API token for a person, or list or revoke theirs."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--label", default="", help="What the new token is for.")
        instead = parser.add_mutually_exclusive_group()
        usual = f"Default: {tokens.USUAL_DAYS}; no expiry for an account that is only a sender."
        instead.add_argument("--days", type=int, help=f"How long it lasts. {usual}")
        instead.add_argument("--list", action="store_true")
        instead.add_argument("--revoke", type=int, metavar="NUMBER", help="A number from --list.")

    def handle(self, *args: Any, **options: Any) -> None:
        user = user_named(options["name"])
        if options["list"]:
            self.stdout.write("\n".join(map(_line, user.tokens.order_by("pk"))) or f"{user} has no tokens.")
        elif options["revoke"] is not None:
            revoked = tokens.revoke(user.tokens.all(), options["revoke"], actor=COMMAND_LINE)
            self.stdout.write(f"Revoked {revoked}.")
        else:
            secret = tokens.issue(user, label=options["label"], days=options["days"], actor=COMMAND_LINE)
            self.stdout.write(secret)
