from typing import Any

from django.core.management.base import CommandError

from core import commands
from seconder import doctor


class Command(commands.Command):
    help = "Check the database, broker, workers, sources, tools and model, and say how to mend each."

    def prepare(self) -> None:
        """Left to the checks, for which a broken database is one finding among others."""

    def handle(self, *args: Any, **options: Any) -> None:
        failures = 0
        for finding in doctor.findings():
            failures += finding.level == "FAIL"
            self.say(f"{finding.level:<4}  {finding.subject}: {finding.text}")
        if failures:
            raise CommandError(f"{failures} of the checks failed.")
