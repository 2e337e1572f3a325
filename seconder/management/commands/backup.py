import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.db import connection
from django.utils import timezone

from audit.recording import COMMAND_LINE
from core import commands
from seconder.backups.making import back_up


def _has_no_room_to_share(path: Path) -> bool:
    """The first process to open SQLite writes an index for the others. One that locks them out needs none."""
    try:
        with closing(sqlite3.connect(path)) as probe:
            probe.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorname.startswith("SQLITE_IOERR_SHM")
    return False


class Command(commands.Command):
    help = "Write the database and the keys to one file, while Seconder runs."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "path", nargs="?", type=Path, default=Path(), help="A new file, or a folder to make one in."
        )

    def prepare(self) -> None:
        database = connection.settings_dict
        if connection.vendor == "sqlite" and _has_no_room_to_share(database["NAME"]):
            options = database["OPTIONS"]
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
