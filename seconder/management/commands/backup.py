from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.utils import timezone

from audit.recording import COMMAND_LINE
from core import commands
from seconder.backups.making import back_up


class Command(commands.Command):
    help = "Write the database and the keys to one file, while Seconder runs."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "path", nargs="?", type=Path, default=Path(), help="A new file, or a folder to make one in."
        )

    def handle(self, *args: Any, **options: Any) -> None:
        path: Path = options["path"]
        if path.is_dir():
            path /= f"seconder-{timezone.now():%Y%m%dT%H%M%SZ}.zip"
        manifest = back_up(path, actor=COMMAND_LINE)
        self.say(
            f"Wrote {sum(manifest.tables.values()):,} rows to {path}. It holds the keys: keep it secret."
        )
