"""What each release stored still opens, whole. Its keys and passwords were made for this test alone."""

import shutil
import uuid
from pathlib import Path

import pytest

from tests.support.stack import Stack

RELEASES = sorted(Path(__file__).parent.glob("*.zip"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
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
            assert "The runbook says so." in browser.get("/approvals/1/").text
        stack.run("audit", "verify", check=True)
        keys = stack.folder / "audit/public-keys.pem"
        stack.run("audit", "receipt", "--verify", "data/receipt.json", "--key", str(keys), check=True)


def test_its_backup(release, tmp_path):
    shutil.unpack_archive(release, tmp_path / "old")
    stack = Stack(tmp_path)
    stack.run("restore", "old/backup.zip", check=True)
    assert stack.sql("SELECT action, status FROM approvals_proposal") == [("restart_service", "succeeded")]
