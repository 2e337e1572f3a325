"""test_databases.py repeats these on PostgreSQL."""

import sqlite3
from contextlib import closing

import pytest
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal, emit_pre_migrate_signal
from django.db import IntegrityError, connection, migrations, models
from django.db.migrations.loader import MigrationLoader

from audit import triggers
from audit.models import Entry
from tests.audit.support import audit, sql, tamper, write

pytestmark = pytest.mark.usefixtures("transactional_db")

ROW = "SELECT seq, time, event, 'mallory', target, service, incident, proposal, data, previous_hash, hash"
INTO = "audit_entry (seq, time, event, actor, target, service, incident, proposal, data, previous_hash, hash)"
CHANGES = ["UPDATE audit_entry SET actor = 'mallory'", "DELETE FROM audit_entry"]
if connection.vendor == "sqlite":
    CHANGES += [f"INSERT OR REPLACE INTO {INTO} {ROW} FROM audit_entry"]
    SABOTAGE = [
        ["DROP TRIGGER audit_entry_no_delete"],
        [
            "DROP TRIGGER audit_entry_no_update",
            "CREATE TRIGGER audit_entry_no_update BEFORE UPDATE ON audit_entry BEGIN SELECT 1; END",
        ],
    ]
else:
    CHANGES += [
        "TRUNCATE audit_entry",
        f"INSERT INTO {INTO} {ROW} FROM audit_entry ON CONFLICT (seq) DO UPDATE SET actor = 'mallory'",
        "SET session_replication_role = replica; DELETE FROM audit_entry",
    ]
    SABOTAGE = [
        ["DROP TRIGGER audit_entry_no_change ON audit_entry"],
        ["ALTER TABLE audit_entry DISABLE TRIGGER audit_entry_no_change"],
        ["ALTER TABLE audit_entry ENABLE TRIGGER audit_entry_no_change"],
        [
            "CREATE OR REPLACE FUNCTION audit_entry_refuse() RETURNS trigger LANGUAGE plpgsql "
            "AS $$BEGIN RETURN NULL; END$$"
        ],
    ]


def assert_append_only():
    for change in CHANGES:
        with pytest.raises(IntegrityError, match="append-only"):
            sql(change)
    write()
    assert "intact" in audit("verify")


def test_the_database_refuses_every_change(db):
    entry = write()
    assert_append_only()
    with pytest.raises(IntegrityError):
        entry.delete()


@pytest.mark.skipif(connection.vendor != "sqlite", reason="about SQLite's own connections")
@pytest.mark.parametrize("change", CHANGES)
def test_another_program_is_refused_too(db, change):
    write()
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as plain:  # noqa: SIM117
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            plain.execute(change)


@pytest.mark.parametrize("statements", SABOTAGE)
def test_touched_triggers_are_restored_and_that_is_recorded_once(db, statements):
    write()
    for statement in statements:
        sql(statement)
    found = triggers.faults()
    triggers.guard()
    triggers.guard()
    assert Entry.objects.get(event="audit.triggers_restored").data["faults"] == found != []
    assert_append_only()


def test_they_survive_a_migration_that_rebuilds_the_table(db):
    write()
    migration = migrations.Migration("more", "audit")
    migration.operations = [
        migrations.AddField("entry", "more", models.IntegerField(default=0, db_default=0))
    ]
    before = MigrationLoader(connection).project_state()
    for step in (migration.apply, migration.unapply):
        emit_pre_migrate_signal(0, False, "default")
        with connection.schema_editor() as editor:
            step(before.clone(), editor)
        if connection.vendor == "sqlite" and step == migration.apply:
            assert triggers.faults()  # or this test would prove nothing
        emit_post_migrate_signal(0, False, "default")
        assert_append_only()
    assert not Entry.objects.filter(event="audit.triggers_restored").exists()


def test_migrating_does_not_hide_that_they_were_removed(db):
    write()
    tamper()
    call_command("migrate", verbosity=0, skip_checks=True)
    assert Entry.objects.filter(event="audit.triggers_restored").count() == 1
    assert_append_only()
