from typing import Any

from django.core.management.base import CommandError, CommandParser

from audit import chain
from core import commands


class Command(commands.Command):
    help = "Check the audit log."

    def add_arguments(self, parser: CommandParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        verbs.add_parser("verify", help="Check the hash chain, and name the first bad entry.")

    def handle(self, *args: Any, **options: Any) -> None:
        verdict = chain.verify()
        if verdict.problem:
            raise CommandError(f"The audit log is damaged. {verdict.problem}")
        self.stdout.write(f"The chain is intact: {verdict.sound:,} entries, ending in {verdict.head}.")
