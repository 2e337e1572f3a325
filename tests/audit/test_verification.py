"""Every kind of tampering, by someone who owns the database. test_databases.py repeats it on PostgreSQL."""

import io
import json
import tracemalloc
from datetime import UTC, datetime
from unittest.mock import Mock

import pytest
from django.db import OperationalError, connection

from audit import verification
from audit.checkpoints import checkpoint_file, checkpointing
from audit.models import Entry
from audit.signing import keys
from tests.audit.support import audit, refusal, rehash, sql, tamper, write

only_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL cannot store this")
COLUMNS = "time, event, actor, target, service, incident, proposal, data, previous_hash, hash"


def copy_of(seq, to):
    return (
        f"INSERT INTO audit_entry (seq, {COLUMNS}) SELECT {to}, {COLUMNS} FROM audit_entry WHERE seq = {seq}"
    )


def move(seq, to):
    return f"UPDATE audit_entry SET seq = {to} WHERE seq = {seq}"


@pytest.fixture
def log(db):
    """Ten entries, with checkpoints at 4 and 8. Entry 1 names the key, and entry 5 the first checkpoint."""
    keys.current()
    for _ in range(2):
        write(3, service="inventory", incident="INC-001", proposal=7, rationale="Fine.")
        checkpointing.make()
    write(2)


def test_an_honest_log_verifies(log):
    assert audit("verify").splitlines() == [
        f"The chain is intact: 10 entries, ending in {Entry.objects.get(seq=10).hash}.",
        "Signed checkpoints cover 8 of them; 2 came later.",
    ]


def test_a_second_entry_of_one_number_is_seen_where_a_batch_ends(log, monkeypatch):
    monkeypatch.setattr(verification, "CHUNK", 5)
    assert "10 entries" in audit("verify")
    tamper(
        "CREATE TABLE keyless AS SELECT * FROM audit_entry",
        "ALTER TABLE audit_entry RENAME TO put_aside",
        "ALTER TABLE keyless RENAME TO audit_entry",
        copy_of(5, to=5),
    )
    assert "Entry 5 was inserted" in refusal("verify")


def test_with_no_checkpoint_it_says_what_would_not_show(db):
    assert "0 entries" in audit("verify")
    write()
    assert "a rewritten chain or a cut tail would not show" in audit("verify")


@pytest.mark.parametrize("microsecond", [0, 1, 120_000])
def test_any_time_verifies(db, monkeypatch, microsecond):
    monkeypatch.setattr("django.utils.timezone.now", lambda: datetime(2031, 1, 2, 3, 4, 5, microsecond, UTC))
    write()
    assert "intact: 1 entr" in audit("verify")


EDITS = {
    "time": "'2020-01-01 00:00:00'",
    "event": "'test.other'",
    "actor": "'Erin'",
    "target": "'inventory '",
    "service": "''",
    "incident": "'INC-002'",
    "proposal": "NULL",
    "data": """'{"rationale": "Fine."}'""",
    "previous_hash": "hash",
    "hash": "previous_hash",
}


def test_every_column_has_an_edit_here():
    assert {field.column for field in Entry._meta.fields} == {"seq", *EDITS}


@pytest.mark.parametrize(
    "change",
    [
        *(f"{column} = {value}" for column, value in EDITS.items()),
        "actor = 'erini', target = 'nventory'",
        *(
            pytest.param(change, marks=only_sqlite)
            for change in (
                "time = 'yesterday'",
                "time = replace(time, ' ', 'T')",
                "time = CAST(time AS BLOB)",
                "actor = CAST(actor AS BLOB)",
                "proposal = 7.5",
                "proposal = 'seven'",
            )
        ),
    ],
)
def test_an_edit_is_named(log, change):
    tamper(f"UPDATE audit_entry SET {change} WHERE seq IN (6, 7)")
    assert "Entry 6 does not match its hash" in refusal("verify")


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has no such dates")
def test_the_same_date_before_the_common_era_is_an_edit(log):
    tamper("UPDATE audit_entry SET time = (time::text || ' BC')::timestamptz WHERE seq = 6")
    assert "Entry 6 does not match its hash" in refusal("verify")


@only_sqlite
@pytest.mark.parametrize("seq", [1, 6])
def test_bytes_that_are_not_text_are_named(log, seq):
    tamper(f"UPDATE audit_entry SET actor = CAST(x'ff' AS TEXT) WHERE seq = {seq}")
    assert f"Entry {seq} was edited" in refusal("verify")


@pytest.mark.parametrize(
    ("statements", "finding"),
    [
        (["DELETE FROM audit_entry WHERE seq = 6"], "Entry 6 is missing: the next one is 7"),
        (["DELETE FROM audit_entry WHERE seq < 3"], "Entry 1 is missing: the next one is 3"),
        (["DELETE FROM audit_entry WHERE seq > 7"], "Entry 8 is missing: the log was cut"),
        (["DELETE FROM audit_entry"], "Entry 1 is missing: the log was cut"),
        (["DELETE FROM audit_entry WHERE seq = 9", move(10, 9)], "Entry 9 does not match"),
        ([copy_of(3, to=11)], "Entry 11 does not match"),
        ([copy_of(3, to=0)], "Entry 0 was inserted"),
        ([copy_of(3, to=-5)], "Entry -5 was inserted"),
        ([move(10, 11), move(9, 10), copy_of(3, to=9)], "Entry 9 does not match"),
        ([move(2, 99), move(3, 2), move(99, 3)], "Entry 2 does not match"),
    ],
)
def test_a_removed_inserted_or_reordered_row_is_named(log, statements, finding):
    tamper(*statements)
    assert finding in refusal("verify")


def test_an_edit_with_its_own_hash_put_right_is_named(log):
    tamper("UPDATE audit_entry SET actor = 'mallory' WHERE seq = 6")
    rehash(6, 6)
    assert "Entry 6 is not the one that entry 7 followed" in refusal("verify")


def test_a_chain_that_starts_in_the_middle_is_named(log):
    tamper("DELETE FROM audit_entry WHERE seq <> 5", move(5, 1))
    sql("UPDATE audit_entry SET hash = %s", Entry.objects.get().link.true_hash())
    assert "Entry 1 is not the first of its chain" in refusal("verify")


@pytest.mark.parametrize(
    "statements",
    [
        ["UPDATE audit_entry SET actor = 'mallory' WHERE seq = 6"],
        ["DELETE FROM audit_entry WHERE seq = 6", *(move(seq, seq - 1) for seq in range(7, 11))],
        [*(move(seq, seq + 1) for seq in range(10, 5, -1)), copy_of(1, to=6)],
        [move(6, 99), move(7, 6), move(99, 7)],
    ],
    ids=["edited", "removed", "inserted", "reordered"],
)
def test_a_rewritten_chain_is_placed_between_two_checkpoints(log, statements):
    tamper(*statements)
    rehash(6)
    assert "Entry 5 or a later one was rewritten: entry 8 is not" in refusal("verify")


def test_a_cut_tail_is_not_healed_by_new_entries(log):
    checkpointing.make()
    write()
    checkpointing.make()
    tamper("DELETE FROM audit_entry WHERE seq = 11")
    write(3)
    assert "Entry 11 is not the one that a checkpoint signed" in refusal("verify")


def test_what_came_after_the_last_checkpoint_can_be_cut_unseen(log):
    """The limit that the manual states."""
    tamper("DELETE FROM audit_entry WHERE seq > 8")
    assert "intact: 8 entries" in audit("verify")


def test_copies_catch_someone_who_also_owns_the_data_folder(log, tmp_path):
    copy, key = tmp_path / "copy.jsonl", tmp_path / "key.pem"
    lines = checkpoint_file.own().read_text().splitlines()
    copy.write_text("\ufeff" + "\r\n\r\n".join([*reversed(lines), *lines]))
    key.write_text(audit("keys"))
    assert "cover 8 of them" in audit("verify", "--checkpoints", copy, "--key", key)
    assert "cover 8 of them" in audit("verify", "--key", key)

    tamper("UPDATE audit_entry SET event = 'test.happened' WHERE seq = 5")
    rehash(5)
    checkpoint_file.own().unlink()
    checkpointing.make()
    assert "intact" in audit("verify")
    assert "Entry 5 or a later one" in refusal("verify", "--checkpoints", copy)


def test_two_checkpoints_of_one_entry_must_both_hold(log, tmp_path):
    earlier = checkpoint_file.own().rename(tmp_path / "earlier.jsonl")
    tamper("DELETE FROM audit_entry WHERE seq > 8", "UPDATE audit_entry SET actor = 'x' WHERE seq = 6")
    rehash(6)
    checkpointing.make()
    both = ["--checkpoints", earlier, "--checkpoints", checkpoint_file.own()]
    assert "Entry 5 or a later one" in refusal("verify", *both)


def test_a_run_of_checkpoints_takes_one_signature_check(log):
    for _ in range(5):
        checkpointing.make()
    trusted = {name: Mock(wraps=key) for name, key in keys.trusted().items()}
    assert len(list(checkpoint_file.read_own(trusted))) == 7
    assert [key.verify.call_count for key in trusted.values()] == [1]


@pytest.mark.parametrize("number", [1, 2, 3])
def test_an_altered_checkpoint_is_named_wherever_it_stands_in_a_run(log, number):
    checkpointing.make()
    lines = checkpoint_file.own().read_text().splitlines()
    envelope = json.loads(lines[number - 1])
    changes = ({"time": "2001-01-01T00:00:00.000000Z"}, {"previous": "0" * 64}, {"seq": 10**30})
    payloads = (json.dumps(json.loads(envelope["payload"]) | change) for change in changes)
    for change in [{"signature": "0" * 128}, *({"payload": payload} for payload in payloads)]:
        lines[number - 1] = json.dumps(envelope | change)
        checkpoint_file.own().write_text("\n".join(lines))
        assert f"Line {number} of" in refusal("verify"), change


def test_a_forged_line_vouches_for_nothing(log):
    first, second = checkpoint_file.own().read_bytes().splitlines()
    forged = first.replace(b":4,", b":3,")
    old, new = (checkpoint_file.fingerprint(line).encode() for line in (first, forged))
    assert old in second
    checkpoint_file.own().write_bytes(b"\n".join([forged, second.replace(old, new)]))
    assert "does not match its signature" in refusal("verify")
    assert "does not match its signature" in refusal("checkpoint")


def test_a_forged_checkpoint_is_named(log):
    first, second = checkpoint_file.own().read_text().splitlines()
    checkpoint_file.own().write_text(f"{first}\n{second.replace(':8,', ':7,')}\n")
    assert "Line 2 of" in (said := refusal("verify"))
    assert "does not match its signature" in said
    checkpoint_file.own().write_text(json.dumps(json.loads(first) | {"seq": 10}))
    assert "is not a signed checkpoint" in refusal("verify")


@pytest.mark.parametrize(
    ("option", "content", "finding"),
    [
        ("--checkpoints", None, "No such file"),
        ("--checkpoints", "", "There is no checkpoint to check it against"),
        ("--checkpoints", "<html>\n", "is not a signed checkpoint"),
        ("--checkpoints", "x" * 2000, "is not a signed checkpoint"),
        ("--key", "nothing", "holds no Ed25519 public key"),
        (
            "--key",
            "-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----",
            "holds no Ed25519 public key",
        ),
    ],
    ids=range(6),
)
def test_a_useless_file_never_passes(log, tmp_path, option, content, finding):
    if content is not None:
        (tmp_path / "given").write_text(content)
    assert finding in refusal("verify", option, tmp_path / "given")


def test_verify_warns_of_missing_triggers_and_changes_nothing(log):
    tamper()
    errors = io.StringIO()
    assert "intact: 10 entries" in audit("verify", errors=errors)
    assert "is missing" in errors.getvalue()
    assert Entry.objects.count() == 10


def test_a_failing_database_is_not_called_tampering(log, monkeypatch):
    def fail(*arguments):
        raise OperationalError("disk I/O error")

    monkeypatch.setattr(verification, "links", fail)
    assert refusal("verify") == "The database failed: disk I/O error"
    assert checkpointing.last_finding() is None


def test_entries_and_checkpoints_are_let_go_as_they_are_read(db, monkeypatch):
    monkeypatch.setattr("audit.recording.mask_secrets", lambda value: value)
    last = write(1000, text="x" * 10_000)
    many = (
        checkpoint_file.Checkpoint(
            type="seconder-checkpoint-1", seq=last.seq, hash=last.hash, time="x" * 10_000 + str(n)
        )
        for n in range(1000)
    )
    tracemalloc.start()
    try:
        assert verification.verify(many).signed == 1000
        assert tracemalloc.get_traced_memory()[1] < 1000 * 10_000 / 2
    finally:
        tracemalloc.stop()
