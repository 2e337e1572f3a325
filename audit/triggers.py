"""Makes the database itself refuse to change or remove an audit entry.

Installed after every migration, not by one: SQLite drops a table's triggers whenever a migration rebuilds it.
"""

import logging
from typing import Any

from django.db import connection

from audit.recording import audited, record

logger = logging.getLogger(__name__)

MESSAGE = "the audit log is append-only"
CHECK_EVERY_S = 60
GUARD = "system:trigger-check"

_SQLITE = {
    name: f"CREATE TRIGGER {name} {when} BEGIN SELECT RAISE(ABORT, '{MESSAGE}'); END"
    for name, when in {
        "audit_entry_no_update": "BEFORE UPDATE ON audit_entry",
        "audit_entry_no_delete": "BEFORE DELETE ON audit_entry",
        # INSERT OR REPLACE skips the delete trigger on any connection without recursive triggers.
        "audit_entry_no_replace": "BEFORE INSERT ON audit_entry WHEN NEW.seq <= (SELECT MAX(seq) FROM audit_entry)",
    }.items()
}

_NAME = "audit_entry_no_change"
_BODY = f"BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{MESSAGE}'; END"
_POSTGRESQL = [
    f"DROP TRIGGER IF EXISTS {_NAME} ON audit_entry",
    f"CREATE OR REPLACE FUNCTION audit_entry_refuse() RETURNS trigger LANGUAGE plpgsql AS $${_BODY}$$",
    f"CREATE TRIGGER {_NAME} BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_entry "
    "FOR EACH STATEMENT EXECUTE FUNCTION audit_entry_refuse()",
    # Or a session in the replica role would pass it.
    f"ALTER TABLE audit_entry ENABLE ALWAYS TRIGGER {_NAME}",
]
# Type 58 is BEFORE UPDATE OR DELETE OR TRUNCATE, for each statement; then no condition and no list of columns.
_POSTGRESQL_STATE = """
    SELECT tgenabled = 'A', tgtype = 58 AND tgqual IS NULL AND tgattr::text = '' AND prosrc = %s
    FROM pg_trigger JOIN pg_proc ON pg_proc.oid = tgfoid WHERE tgrelid = 'audit_entry'::regclass AND tgname = %s
"""


def faults() -> list[str]:
    """Such as "audit_entry_no_update is missing". Changes nothing."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(_POSTGRESQL_STATE, [_BODY, _NAME])
            if (state := cursor.fetchone()) is None:
                return [f"{_NAME} is missing"]
            return [
                f"{_NAME} is {fault}"
                for ok, fault in zip(state, ("disabled", "altered"), strict=True)
                if not ok
            ]
        cursor.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'")
        found = dict(cursor.fetchall())
    return [
        f"{name} is {'altered' if name in found else 'missing'}"
        for name, statement in _SQLITE.items()
        if found.get(name) != statement
    ]


def install() -> None:
    drops = [f"DROP TRIGGER IF EXISTS {name}" for name in _SQLITE]
    with connection.cursor() as cursor:
        for statement in _POSTGRESQL if connection.vendor == "postgresql" else [*drops, *_SQLITE.values()]:
            cursor.execute(statement)


def _report(found: list[str]) -> None:
    logger.warning(
        "The audit log's triggers are restored (%s). Run `seconder audit verify`.", "; ".join(found)
    )
    record("audit.triggers_restored", actor=GUARD, target="audit_entry", faults=found)


def guard() -> None:
    """Restores the triggers if anyone has touched them, and records that."""
    if faults():
        with audited():
            if found := faults():  # several processes start at once
                install()
                _report(found)


def _has_table() -> bool:
    return "audit_entry" in connection.introspection.table_names()


# What was wrong before a migration is someone's doing; what is wrong after it may be the migration's.
_before_migration: list[str] = []


def before_migrating(**signal: Any) -> None:
    _before_migration[:] = faults() if _has_table() else []


def after_migrating(**signal: Any) -> None:
    found, _before_migration[:] = list(_before_migration), []
    if _has_table() and faults():
        with audited():
            install()
            if found:
                _report(found)
