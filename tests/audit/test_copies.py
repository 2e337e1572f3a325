import pytest

from audit.checkpoints import checkpoint_file, checkpointing, copies
from audit.state import chain_state
from tests.audit.support import audit, refusal, tamper, write
from tests.support.http import HANG_UP, SILENCE, Reply


def send():
    for destination in copies.configured():
        destination.send()


def make(count):
    return [write() and checkpointing.make() for _ in range(count)]


def test_a_file_gets_each_checkpoint_once_as_soon_as_it_can_be_written(db, settings, tmp_path):
    copy = tmp_path / "mount" / "copy.jsonl"
    settings.SECONDER_CHECKPOINT_FILE = str(copy)
    send()
    made = make(2)
    send()
    assert chain_state().warnings == [
        "Checkpoints are not reaching SECONDER_CHECKPOINT_FILE: No such file or directory. They wait, and are retried."
    ]
    copy.parent.mkdir()
    made.append(audit("checkpoint"))
    send()
    assert copy.read_text() == "".join(made)
    assert chain_state().warnings == []


@pytest.mark.parametrize(
    "failure", [Reply(503), Reply(404), Reply(302, headers={"Location": "/"}), HANG_UP, SILENCE]
)
def test_a_webhook_is_tried_until_it_takes_each_in_order(db, settings, server, monkeypatch, caplog, failure):
    settings.SECONDER_CHECKPOINT_URL = server.on("/hook/unguessable", Reply(204), failure, Reply(200))
    first = make(1)
    send()
    rest = make(2)
    with monkeypatch.context() as patch:
        if failure is SILENCE:
            patch.setattr(copies, "TIMEOUT_S", 0.5)
        send()
    assert "A checkpoint waits to be copied" in caplog.text
    assert "unguessable" not in caplog.text
    send()
    send()
    assert [request.body.decode() for request in server.requests] == [*first, rest[0], *rest]
    assert server.requests[0].headers["Content-Type"] == "application/json"


def test_what_a_webhook_received_catches_a_cut_tail(db, settings, server, tmp_path):
    settings.SECONDER_CHECKPOINT_URL = server.on("/hook", Reply())
    settings.SECONDER_CHECKPOINT_FILE = str(tmp_path)  # a dead destination holds up no other
    make(3)
    audit("checkpoint")
    (tmp_path / "received").write_bytes(b"".join(request.body for request in server.requests))
    tamper("DELETE FROM audit_entry WHERE seq = 3")
    checkpoint_file.own().unlink()
    assert "Entry 3 is missing" in refusal("verify", "--checkpoints", tmp_path / "received")


def test_a_new_place_gets_them_all_and_a_new_file_is_sent_from_its_start(db, settings, tmp_path):
    made = make(2)
    for name in ("old", "new"):
        settings.SECONDER_CHECKPOINT_FILE = str(tmp_path / name)
        send()
    checkpoint_file.own().unlink()
    made += make(3)
    send()
    assert (tmp_path / "new").read_text() == "".join(made)
