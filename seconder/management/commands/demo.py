import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from core import commands
from core.text import quote
from seconder.demo import breaking, faults, folder, layout, running
from seconder.runtime import serving

# Emptied, not removed, so that `.env` cannot fill them in again.
IGNORED = ("DATABASE_URL", "REDIS_URL", "SECONDER_URL")
HEALTH_INTERVAL_S = 1
# Holds the id of the process that has claimed the demo's folder. An exec keeps the id; a child has another.
CLAIMED_BY = "SECONDER_DEMO_PID"


def _program() -> str:
    """How to type `seconder` here: `make demo` runs it from an environment that was never activated."""
    script = shutil.which("seconder", path=Path(sys.executable).parent)
    return shlex.quote(script) if script and script != shutil.which("seconder") else "seconder"


class Command(commands.Command):
    help = "Run Seconder with a small live shop to practise on, in a data folder of its own."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="Default: 8000.")
        actions = parser.add_subparsers(dest="action", title="while a demo is running")
        breaks = actions.add_parser("break", help="Cause a fault, and wait for its incident.")
        breaks.add_argument("fault", nargs="?", help="Leave it out to list the faults.")
        actions.add_parser("mend", help="Put back the configuration file that bad-config or slow changed.")

    def prepare(self) -> None:
        """The database that the settings name may be a real one, which the demo must not touch."""

    def handle(self, *args: Any, **options: Any) -> None:
        home = folder.locate(settings.DATA_DIR)
        if options["action"] == "break":
            self.cause(options["fault"], home)
        elif options["action"] == "mend":
            layout.write_payments_config(self.shop(home).folder)
            self.say("Put back the good payments.toml. The other faults are cured by a signed proposal.")
        elif os.environ.get(CLAIMED_BY) == str(os.getpid()):
            commands.migrate()
            running.run(home, options["port"], program=_program(), say=self.say)
        else:
            self.move_into(home, options["port"])

    def move_into(self, home: Path, port: int) -> None:
        """Settings are read once, at start-up, so this process starts again with the demo's."""
        serving.listen(running.HOST, port).close()
        folder.claim(home)
        pointers = [f"{name}=" for name in IGNORED if os.environ.get(name)]
        pointers.append(f"SECONDER_DATA_DIR={shlex.quote(str(home))}")
        self.say("Starting the demo afresh. To point another command at it:\n")
        self.say(f"  {' '.join(pointers)} {_program()} audit verify")
        environment = {
            **os.environ,
            **dict.fromkeys(IGNORED, ""),
            "SECONDER_DATA_DIR": str(home),
            "SECONDER_HEALTH_INTERVAL_S": str(HEALTH_INTERVAL_S),
            CLAIMED_BY: str(os.getpid()),
        }
        # As it was typed, since `python manage.py` may be running a checkout that was never installed.
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)

    def shop(self, home: Path) -> faults.Shop:
        if not folder.in_use(home):
            raise CommandError(f"No demo is running in {home}. Start one with `{_program()} demo`.")
        return faults.Shop(home)

    def cause(self, name: str | None, home: Path) -> None:
        if name is None:
            self.say(f"Usage: {_program()} demo break FAULT\n\n{faults.listing()}")
            return
        if name not in faults.FAULTS:
            raise CommandError(f"There is no fault {quote(name)}. The faults are:\n{faults.listing()}")
        report = breaking.break_and_wait(self.shop(home), faults.FAULTS[name])
        self.say(f"{report.incident} {'was opened' if report.is_new else 'is still open'}: {report.url}")
