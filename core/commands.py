"""The base of Seconder's commands."""

import fcntl
from functools import cache
from importlib.metadata import version
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError
from django.db import Error, connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from core import outages
from core.errors import Refusal

RESTORE_MARK = "seconder_restore_unfinished"  # a table that exists while `seconder restore` runs


@cache
def _migrations() -> frozenset[tuple[str, str]]:
    return frozenset(MigrationLoader(None).graph.nodes)


def schema_is_current() -> bool:
    return _migrations() <= MigrationRecorder(connection).applied_migrations().keys()


def _require_finished_restore() -> None:
    if RESTORE_MARK in connection.introspection.table_names():
        raise CommandError("A restore into this database did not finish. Run `seconder restore` again.")


def migrate() -> None:
    _require_finished_restore()
    if schema_is_current():
        return
    # Under a lock, since several commands may be the first to run.
    with (settings.DATA_DIR / "migrate.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not schema_is_current():
            call_command("migrate", verbosity=0, skip_checks=True)


def describe(error: Error) -> str:
    refusal = outages.explain(error)
    if refusal.code == "unavailable":
        return f"The database failed: {' '.join(str(error).split())}"
    return f"{refusal.detail} (SECONDER_DATA_DIR is {settings.DATA_DIR}.)"


class Command(BaseCommand):
    """Prepares the embedded database, and turns a refusal into one line and a non-zero exit."""

    requires_system_checks = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath"),
        *("--traceback", "--no-color", "--force-color"),
    }

    def get_version(self) -> str:
        return version("seconder")

    def prepare(self) -> None:
        if connection.vendor == "sqlite":
            migrate()
            return
        _require_finished_restore()
        if not schema_is_current():
            raise CommandError("The database's schema is out of date. Run `seconder migrate`.")

    def say(self, text: str) -> None:
        """Prints at once, for a command that then keeps running."""
        self.stdout.write(f"{text}\n")
        self.stdout.flush()

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            self.prepare()
            return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(refusal.detail) from None
        except Error as error:
            raise CommandError(describe(error)) from None
