"""What each release stored still opens, whole. Its keys and passwords were made for this test alone."""

import shutil
import uuid
from pathlib import Path

import pytest

from tests.support.programs import eventually
from tests.support.stack import Stack

RELEASES = sorted(Path(__file__).parent.glob("*.zip"))
FIRST = RELEASES[0]
RESOLVED = sorted(Path(__file__).parent.glob("resolved/*.zip"))
pytestmark = pytest.mark.system


@pytest.fixture(params=RELEASES, ids=lambda path: path.stem)
def release(request):
    return request.param


def test_its_data_folder_and_receipt(release, tmp_path):
    with Stack(tmp_path) as stack:
        shutil.unpack_archive(release, stack.folder)
        [(conversation,)] = stack.sql("SELECT id FROM agent_conversation")
        stack.start()
        erin = stack.api("erin")
        incident = erin.get("incidents/INC-001/").json()
        assert (incident["title"], incident["alerts"][0]["status"]) == ("Stock lookups fail", "firing")
        assert "Café orders first." in erin.get("incidents/INC-001/postmortem/").text
        assert erin.get("changes/").json()["results"][-1]["version"] == "1.4.2"
        chat = erin.get(f"conversations/{uuid.UUID(conversation)}/").json()
        assert (chat["messages"][0]["text"], chat["status"]) == ("Restart inventory", "idle")
        assert erin.post("tools/search_runbooks/", json={"query": "restarting"}).json()["result"]["runbooks"]
        with stack.browser("ada") as browser:
            for path in ("/approvals/1/", "/audit/actions/1/", "/audit/?q=%22runbook+says%22"):
                assert "The runbook says so." in browser.get(path).text
        stack.run("audit", "checkpoint", check=True)
        assert stack.sql("SELECT event FROM audit_entry WHERE event LIKE 'audit.key%'") == [
            ("audit.key_found" if release == FIRST else "audit.key_created",)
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


def test_its_backup_opens_on_postgresql(release, tmp_path, postgres):
    shutil.unpack_archive(release, tmp_path / "old")
    url = postgres.database()
    stack = Stack(tmp_path, DATABASE_URL=url)
    stack.run("restore", "old/backup.zip", check=True)
    assert postgres.sql("SELECT step, action, status FROM approvals_execution", url) == [
        (1, "restart_service", "succeeded")
    ]
    assert postgres.sql("SELECT title FROM incidents_incident", url) == [("Stock lookups fail",)]
    stack.run("audit", "verify", check=True)
    keys = stack.folder / "audit/public-keys.pem"
    stack.run("audit", "receipt", "--verify", "old/receipt.json", "--key", str(keys), check=True)


def test_its_pending_proposal_can_be_signed(release, tmp_path):
    with Stack(tmp_path) as stack:
        shutil.unpack_archive(release.parent / "pending" / release.name, stack.folder)
        [(digest,)] = stack.sql("SELECT digest FROM approvals_proposal WHERE status = 'pending'")
        [(conversation,)] = stack.sql("SELECT id FROM agent_conversation")
        stack.start()
        ada, erin = stack.api("ada"), stack.api("erin")
        signature = {"rationale": "It is still down.", "digest": digest}
        assert erin.post("proposals/1/approve/", json=signature).status_code == 403
        ada.post("proposals/1/approve/", json=signature).raise_for_status()
        eventually(lambda: ada.get("proposals/1/").json()["status"] == "succeeded")
        chat = f"conversations/{uuid.UUID(conversation)}/"
        eventually(lambda: erin.get(chat).json()["status"] == "idle")
        assert "Restart inventory (#1, succeeded)" in str(erin.get(chat).json()["messages"][-1])
        stack.run("audit", "verify", check=True)


@pytest.mark.parametrize("stored", RESOLVED, ids=lambda path: path.stem)
@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_its_resolved_incident_keeps_what_people_made_of_it(stored, database, tmp_path, request):
    url = request.getfixturevalue("postgres").database() if database == "postgresql" else ""
    with Stack(tmp_path, DATABASE_URL=url) as stack:
        shutil.unpack_archive(stored, tmp_path / "old" if url else stack.folder)
        if url:
            stack.run("restore", "old/backup.zip", check=True)
        stack.start()
        erin = stack.api("erin")
        incident = erin.get("incidents/INC-001/").json()
        assert (incident["status"], incident["assignee"]) == ("resolved", "erin")
        assert incident["acknowledged_at"]
        finding = erin.get("incidents/INC-001/finding/").json()
        assert finding["ranking"]["causes"][0]["kind"] == "bad_deploy"
        cause = finding["recorded_cause"]
        assert (cause["text"], cause["found_right"]) == ("Its disk was full.", True)
        for route, words in (
            ("updates", "Orders are delayed."),
            ("followups", "Rotate its logs."),
            ("postmortem", "Nobody watched the disk."),
        ):
            assert words in erin.get(f"incidents/INC-001/{route}/").text
        assert "erin" in erin.post("tools/get_oncall_schedule/", json={"service": "inventory"}).text
        with stack.browser("erin") as browser:
            assert "Its disk was full." in browser.get("/incidents/INC-001/").text
        stack.run("audit", "verify", check=True)


def test_the_loss_of_its_keys_shows(release, tmp_path):
    stack = Stack(tmp_path)
    shutil.unpack_archive(release, stack.folder)
    shutil.rmtree(stack.folder / "audit")
    assert "public key" in stack.run("audit", "verify").stderr
    stack.run("audit", "checkpoint", check=True)
    assert "public key" in stack.run("audit", "verify").stderr


def test_the_first_release_s_tokens_for_senders_stay_senders(tmp_path):
    """To its own tokens this adds one that erin minted for ada, as an admin could while ada only sent."""
    stack = Stack(tmp_path)
    shutil.unpack_archive(FIRST, stack.folder)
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
