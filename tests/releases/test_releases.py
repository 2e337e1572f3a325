"""What each release stored still opens, whole. Its keys and passwords were made for this test alone."""

import shutil
import uuid
from pathlib import Path

import pytest

from tests.support.stack import Stack

RELEASES = sorted(Path(__file__).parent.glob("*.zip"))
pytestmark = [pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem), pytest.mark.system]
assert RELEASES


def test_its_data_folder_and_receipt(release, tmp_path):
    with Stack(tmp_path) as stack:
        shutil.unpack_archive(release, stack.folder)
        [(conversation,)] = stack.sql("SELECT id FROM agent_conversation")
        stack.start()
        erin = stack.api("erin")
        incident = erin.get("incidents/INC-001/").json()
        assert (incident["title"], incident["alerts"][0]["status"]) == ("Stock lookups fail", "firing")
        assert "Café orders first." in erin.get("incidents/INC-001/postmortem/").text
        assert erin.get("changes/").json()["results"][0]["version"] == "1.4.2"
        chat = erin.get(f"conversations/{uuid.UUID(conversation)}/").json()
        assert (chat["messages"][0]["text"], chat["status"]) == ("Restart inventory", "idle")
        assert erin.post("tools/search_runbooks/", json={"query": "restarting"}).json()["result"]["runbooks"]
        with stack.browser("ada") as browser:
            for path in ("/approvals/1/", "/audit/actions/1/", "/audit/?q=%22runbook+says%22"):
                assert "The runbook says so." in browser.get(path).text
        stack.run("audit", "checkpoint", check=True)
        assert stack.sql("SELECT event FROM audit_entry WHERE event LIKE 'audit.key%'") == [
            ("audit.key_found",)
        ]
        stack.run("audit", "verify", check=True)
        keys = stack.folder / "audit/public-keys.pem"
        stack.run("audit", "receipt", "--verify", "data/receipt.json", "--key", str(keys), check=True)


def test_its_backup(release, tmp_path):
    shutil.unpack_archive(release, tmp_path / "old")
    stack = Stack(tmp_path)
    stack.run("restore", "old/backup.zip", check=True)
    assert stack.sql("SELECT action, status FROM approvals_proposal") == [("restart_service", "succeeded")]
    ran = stack.sql("SELECT step, action, service_id > 0, status, acted FROM approvals_execution")
    assert ran == [(1, "restart_service", 1, "succeeded", 1)]
    assert stack.sql("SELECT service_id FROM approvals_freeze") == [(None,)]


def test_the_loss_of_its_keys_shows(release, tmp_path):
    stack = Stack(tmp_path)
    shutil.unpack_archive(release, stack.folder)
    shutil.rmtree(stack.folder / "audit")
    assert "public key" in stack.run("audit", "verify").stderr
    stack.run("audit", "checkpoint", check=True)
    assert "public key" in stack.run("audit", "verify").stderr


def test_its_tokens_for_senders_stay_senders(release, tmp_path):
    """To its own tokens this adds one that erin minted for ada, as an admin could while ada only sent."""
    stack = Stack(tmp_path)
    shutil.unpack_archive(release, stack.folder)
    [(seq,)] = stack.sql("SELECT MAX(seq) + 1 FROM audit_entry")
    stack.sql(
        "INSERT INTO audit_entry (seq, time, event, actor, target, service, incident, data, previous_hash, hash) "
        f"SELECT {seq}, time, event, 'erin', target, '', '', data, '', '' FROM audit_entry "
        "WHERE event = 'token.created' AND target = 'ada'"
    )
    stack.run("token", "ada", "--list", check=True)
    assert stack.sql(
        "SELECT owner.username, minter.username, only_sends FROM accounts_token "
        "JOIN accounts_user owner ON owner.id = user_id LEFT JOIN accounts_user minter ON minter.id = minted_by_id "
        "ORDER BY 1"
    ) == [("ada", "erin", 1), ("erin", None, 0), ("monitor", None, 1)]
