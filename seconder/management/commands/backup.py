from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.db import OperationalError, connection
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

    def prepare(self) -> None:
        try:
            super().prepare()
        except OperationalError as error:
            if not getattr(error.__cause__, "sqlite_errorname", "").startswith("SQLITE_IOERR_SHM"):
                raise
            # There is no room for the index that SQLite shares between processes. Alone, it needs none.
            connection.close()
            options = connection.settings_dict["OPTIONS"]
            options["init_command"] = f"PRAGMA locking_mode=EXCLUSIVE; {options['init_command']}"
            super().prepare()

    def handle(self, *args: Any, **options: Any) -> None:
        path: Path = options["path"]
        if path.is_dir():
            path /= f"seconder-{timezone.now():%Y%m%dT%H%M%SZ}.zip"
        manifest = back_up(path, actor=COMMAND_LINE, warn=self.stderr.write)
        self.say(
            f"Wrote {sum(manifest.tables.values()):,} rows to {path}. It holds the keys: keep it secret."
        )
