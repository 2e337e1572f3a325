import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography.exceptions import InvalidSignature
from django.db import connection

from audit.checkpoints import checkpoint_file, checkpointing
from audit.models import Entry
from audit.signing import folder, keys
from audit.state import chain_state
from tests.audit import outsider
from tests.audit.support import audit, refusal, rehash, tamper, write
from tests.support import factories


def opened(line, pem=None):
    return outsider.open_envelope(line, pem or audit("keys"), "seconder-checkpoint-1")


def lines():
    return checkpoint_file.own().read_text().splitlines()


def test_a_checkpoint_signs_the_last_entry(db):
    keys.current()
    entry, line = write(2), audit("checkpoint")
    assert opened(line).items() >= {"seq": 3, "hash": entry.hash}.items()
    assert lines() == [line.strip()]
    with pytest.raises(InvalidSignature):
        opened(line.replace(":3,", ":2,"))


def test_an_idle_log_is_signed_again(db):
    _, first, second = (opened(checkpointing.make()) for _ in range(3))
    assert (
        (first["seq"], first["hash"]) == (second["seq"], second["hash"]) == (2, Entry.objects.get(seq=2).hash)
    )
    assert first["time"] < second["time"]
    assert factories.events() == ["audit.key_created", "audit.checkpoints_begun"]


def test_racing_first_checkpoints_agree_on_one_private_key(db, transactional_db):
    def make(_):
        try:
            return opened(checkpointing.make())
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(make, range(4)))
    assert (len(lines()), len(keys.trusted())) == (4, 1)
    assert stat.S_IMODE(folder.path(keys.PRIVATE).stat().st_mode) == 0o600


@pytest.mark.parametrize("damage", ["edit", "rewrite", "cut"])
def test_damage_is_never_signed(db, damage):
    write(3)
    checkpointing.make()
    write()
    if damage == "cut":
        tamper("DELETE FROM audit_entry WHERE seq > 2")
    else:
        tamper(f"UPDATE audit_entry SET actor = 'mallory' WHERE seq = {4 if damage == 'edit' else 1}")
    if damage == "rewrite":
        rehash(1)
    assert "No checkpoint is signed over a damaged log. Entry" in refusal("checkpoint")
    assert len(lines()) == 1
    assert checkpointing.last_finding().problem


@pytest.mark.parametrize(("lost", "left"), [(50, 2), (1, 3)], ids=["half a line", "its newline"])
def test_a_crash_while_writing_a_checkpoint_is_no_alarm(db, lost, left):
    write()
    checkpointing.make()
    checkpointing.make()
    checkpoint_file.own().write_bytes(checkpoint_file.own().read_bytes()[:-lost])
    assert "intact" in audit("verify")
    checkpointing.make()
    assert [opened(line)["seq"] for line in lines()] == [2] + [3] * (left - 1)


def test_rotation_keeps_old_checkpoints_valid_and_is_recorded(db, tmp_path):
    write()
    checkpointing.make()
    old, private = audit("keys"), folder.path(keys.PRIVATE).read_bytes()
    both = audit("keys", "--rotate")
    line = checkpointing.make()

    first, second = keys.trusted()
    entry = Entry.objects.get(event="audit.key_rotated")
    assert (entry.target, entry.data["earlier"]) == (second, [first])
    assert opened(line, both.removeprefix(old))["seq"] == entry.seq
    assert not any(private in path.read_bytes() for path in folder.path("").iterdir())
    assert "cover 4 of them" in audit("verify")
    (tmp_path / "old.pem").write_text(old)
    assert f"key {second}, which is not among the trusted" in refusal("verify", "--key", tmp_path / "old.pem")


def test_a_lost_key_is_replaced_on_the_record(db):
    checkpointing.make()
    folder.path(keys.PRIVATE).unlink()
    checkpointing.make()
    assert Entry.objects.get(event="audit.key_rotated").data["reason"] == "The signing key was missing."
    assert "cover 3 of them" in audit("verify")


def test_a_garbled_key_names_its_cure(db):
    folder.path(keys.PRIVATE).write_text("garbled")
    assert "seconder audit keys --rotate" in refusal("checkpoint")
    audit("keys", "--rotate")
    assert opened(audit("checkpoint"))["seq"] == 1


def test_starting_over_after_a_restore_is_recorded_and_keeps_the_old_checkpoints(db):
    write(5)
    checkpointing.make()
    assert "nothing to start over" in refusal("checkpoint", "--start-over", "Just because.")
    tamper("DELETE FROM audit_entry WHERE seq > 3")
    assert "Say why" in refusal("checkpoint", "--start-over", " ")
    audit("checkpoint", "--start-over", "Restored Monday's backup.")

    entry = Entry.objects.get(event="audit.started_over")
    assert "Entry 4 is missing" in entry.data["problem"]
    assert checkpointing.last_finding().problem == ""
    assert "cover 5 of them" in audit("verify")
    assert "is not the one that a checkpoint signed" in refusal(
        "verify", "--checkpoints", folder.path(entry.target)
    )


def test_starting_over_does_not_accept_a_broken_chain(db):
    write(3)
    checkpointing.make()
    tamper("DELETE FROM audit_entry WHERE seq = 2")
    assert "Entry 2 is missing" in refusal("checkpoint", "--start-over", "Trust me.")
    assert len(lines()) == 1


@pytest.mark.parametrize(
    ("names", "lost"),
    [
        (["checkpoints.jsonl"], "earlier checkpoints"),
        (["checkpoints.jsonl", keys.PUBLIC, keys.PRIVATE, "last-check.json"], "public key"),
    ],
)
@pytest.mark.parametrize("way_back", ["put back", "start over"])
def test_deleted_keys_and_checkpoints_fail_until_put_back_or_accepted(db, tmp_path, names, lost, way_back):
    checkpointing.make()
    audit("verify")
    kept = shutil.copytree(folder.path(""), tmp_path / "kept")
    for name in names:
        folder.path(name).unlink()
    assert lost in refusal("verify")
    checkpointing.make()
    assert lost in refusal("verify")
    assert lost in chain_state().damage
    assert Entry.objects.filter(event__in=keys.EVENTS, target=list(keys.trusted())[-1]).count() == 1

    if way_back == "put back":
        for name in (keys.PUBLIC, "checkpoints.jsonl"):
            folder.append(folder.path(name), (kept / name).read_bytes())
    else:
        audit("checkpoint", "--start-over", "The disk was replaced.")
    checkpointing.make()
    assert "intact" in audit("verify")
    assert chain_state().damage == ""

    shutil.rmtree(folder.path(""))
    assert "public key" in refusal("verify")
    audit("checkpoint", "--start-over", "And again.")
    assert "intact" in audit("verify")
