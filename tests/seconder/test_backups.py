"""Backups of this test's database, restored by the real command into others."""

import json
import zipfile
from concurrent.futures import ThreadPoolExecutor
from io import StringIO

import pytest
from django.core.management import call_command
from django.core.management.base import CommandError
from django.db import connection

from accounts import actions, tokens
from approvals.freezes import freezing
from approvals.models import Proposal
from audit.recording import audited
from incidents.models import Service
from seconder.backups import tables
from tests.support import factories
from tests.support.models import call
from tests.support.stack import Stack
from tests.support.target import Target, propose_resolving, propose_restart, sign

pytestmark = [pytest.mark.system, pytest.mark.usefixtures("transactional_db")]

ODD = "naïve \u2028 😀 '; --"


def back_up(path):
    call_command("backup", str(path), stdout=StringIO())
    return path


def contents(path):
    """Each table's rows, as dictionaries."""
    with zipfile.ZipFile(path) as archive:
        found = {
            name.removeprefix("tables/").removesuffix(".jsonl"): [*map(json.loads, archive.open(name))]
            for name in archive.namelist()
            if name.startswith("tables/")
        }
    return {
        table: [dict(zip(names, row, strict=True)) for row in rows] for table, (names, *rows) in found.items()
    }


def rewritten(path, name, change):
    copy = path.with_name("changed.zip")
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(copy, "w") as archive:
        for member in source.namelist():
            archive.writestr(member, change(source.read(member)) if member == name else source.read(member))
    return copy


@pytest.fixture
def backup(tmp_path, chat, model, target, engineer, approver, workers, settings):
    """Of an installation with a finished restart, a signed one that has not run, and a pending proposal."""
    settings.DATA_DIR = tmp_path / "first"
    settings.DATA_DIR.mkdir()
    (settings.DATA_DIR / "secret_key").write_text("the first installation's")
    model.will(call("get_service_status", name="inventory"), call("restart_service", name="inventory"), ODD)
    chat.say(ODD)
    sign(approver, Proposal.objects.get())
    workers.drain()
    Target(tmp_path, "checkout").create()
    sign(approver, propose_restart(engineer, "checkout"))
    propose_resolving(engineer, factories.incident(title=ODD).id)
    call_command("audit", "checkpoint", stdout=StringIO())
    return back_up(tmp_path / "backup.zip")


def test_a_table_is_whole_across_batches(backup, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "BATCH", 2)
    before, after = contents(backup), contents(back_up(tmp_path / "again.zip"))
    assert after["audit_entry"][: len(before["audit_entry"])] == before.pop("audit_entry")
    assert len(before["agent_event"]) > 2
    assert before.items() <= after.items()


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_round_trip_keeps_everything_and_ends_what_was_open(backup, tmp_path, database, request):
    url = request.getfixturevalue("postgres").database() if database == "postgresql" else ""
    second = Stack(tmp_path, measured=True, DATABASE_URL=url)
    restored = second.run("restore", str(backup))
    assert restored.returncode == 0, restored.stderr
    assert "expired: 1. Unfinished executions to be settled: 1." in restored.stdout
    for name in ("secret_key", "audit/signing-key.pem"):
        assert (second.folder / name).read_bytes() == (tmp_path / "first" / name).read_bytes()

    second.add_user("later", "engineer")  # ids go on from where they were
    second.run("backup", "again.zip", check=True)
    before, after = contents(backup), contents(tmp_path / "again.zip")
    assert [row["status"] for row in after["approvals_proposal"]] == ["succeeded", "unknown", "expired"]
    assert {row["state"] for row in after["approvals_execution"]} == {"done"}
    assert "restarting" not in [row["status"] for row in after["incidents_service"]]
    assert [row["service_id"] for row in after["approvals_freeze"]] == [None]
    assert before["agent_answer"][-1]["text"] == ODD
    changed = {table for table, rows in before.items() if rows != after[table][: len(rows)]}
    assert changed <= {
        "approvals_proposal",
        "approvals_execution",
        "approvals_watch",
        "notifications_notification",
        "incidents_service",
    }
    assert "audit.triggers_restored" not in [row["event"] for row in after["audit_entry"]]
    assert before["approvals_proposal"][0] == after["approvals_proposal"][0]

    again = second.run("restore", str(backup))
    assert (again.returncode, "overwrites nothing" in again.stderr) == (1, True)


def test_a_restore_comes_up_frozen_and_signed_out_and_lists_the_access_to_review(
    approver, tmp_path, settings
):
    settings.DATA_DIR = tmp_path
    factories.browser(approver)
    tokens.issue(approver, label="laptop", actor="test")
    actions.set_active(factories.user("gone", "admin"), False, actor="test")
    freezing.freeze(user=approver, service="", reason="Year-end close.")
    second = Stack(tmp_path, measured=True)
    said = second.run("restore", str(back_up(tmp_path / "backup.zip")), check=True).stdout
    assert f"  ada: approver\n    token {approver.tokens.get().pk} laptop\nRepeat" in said
    assert second.sql("SELECT * FROM django_session") == []
    [(service, set_by, reason)] = second.sql("SELECT service_id, set_by, reason FROM approvals_freeze")
    assert (service, set_by) == (None, "system:command-line")
    assert reason.startswith("Restored from a backup")
    assert reason.endswith("ada had already frozen writes: Year-end close.")


def test_a_restore_that_was_cut_short_starts_nothing_and_can_be_repeated(backup, tmp_path):
    second = Stack(tmp_path, measured=True)
    (second.folder / "audit").mkdir(parents=True)
    (second.folder / "audit" / "checkpoints").write_text("later ones")
    broken = rewritten(backup, "tables/accounts_user.jsonl", lambda rows: rows + rows.splitlines()[-1])
    assert "The database failed" in second.run("restore", str(broken)).stderr
    assert "restore into this database did not finish" in second.run("worker", "actions").stderr
    assert "that were here are now in" in second.run("restore", str(backup), check=True).stdout
    assert [path.read_text() for path in second.folder.glob("audit-until-*/checkpoints")] == ["later ones"]


def test_a_backup_is_one_moment_and_keeps_no_writer_waiting(target, tmp_path, monkeypatch):
    def add_service(number):
        with audited():
            factories.service(f"added-{number}")
        connection.close()

    def dump_while_writing(model, file):
        count = real(model, file)
        pool.submit(add_service, model._meta.db_table).result(20)
        return count

    real = tables.dump
    monkeypatch.setattr(tables, "dump", dump_while_writing)
    with ThreadPoolExecutor(1) as pool:
        path = back_up(tmp_path / "backup.zip")
    assert [row["name"] for row in contents(path)["incidents_service"]] == ["inventory"]
    assert Service.objects.count() > 10


def test_a_backup_is_private_recorded_and_overwrites_nothing(db, tmp_path):
    [path] = back_up(tmp_path).iterdir()
    assert path.stat().st_mode & 0o777 == 0o600
    assert factories.events("backup") == ["backup.started"]
    with pytest.raises(CommandError, match="exists"):
        back_up(path)
    with pytest.raises(CommandError, match="Cannot write"):
        back_up(tmp_path / "missing" / "backup.zip")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "not a backup that this version can read"),
        ({"files": ["../elsewhere"]}, "damaged"),
        ({"tables": {"absent": 1}}, "damaged"),
        ({"migrations": [["audit", "9999_future"]]}, "later version"),
    ],
)
def test_a_backup_that_cannot_be_used_is_refused_first(db, tmp_path, change, message):
    changed = rewritten(
        back_up(tmp_path / "b.zip"), "manifest.json", lambda raw: json.dumps(json.loads(raw) | change)
    )
    with pytest.raises(CommandError, match=message):
        call_command("restore", str(changed))


def test_a_missing_or_truncated_file_is_refused(db, tmp_path):
    with pytest.raises(CommandError, match="Cannot read"):
        call_command("restore", str(tmp_path / "absent.zip"))
    path = back_up(tmp_path / "backup.zip")
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(CommandError, match="damaged"):
        call_command("restore", str(path))
