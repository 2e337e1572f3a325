"""Seconder runs while its data folder fills."""

import errno
import os
import sys
from pathlib import Path

import httpx
import pytest

from benchmarks.crash_drill import checks
from benchmarks.crash_drill.client import Ledger
from benchmarks.crash_drill.installation import installed
from tests.support.disks import run_with_small_data_folder
from tests.support.programs import eventually

pytestmark = pytest.mark.system

DISK_BYTES = 40_000_000


def test_writes_are_refused_cleanly_and_nothing_is_lost(tmp_path):
    run_with_small_data_folder("tests.system.test_full_disk", tmp_path, DISK_BYTES)


def fill(path):
    assert os.statvfs(path.parent).f_blocks * os.statvfs(path.parent).f_frsize < 2 * DISK_BYTES
    with path.open("ab", buffering=0) as ballast, pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        ballast.writelines([bytes(4096)] * (DISK_BYTES // 4000))


def with_a_full_disk(site, http):
    def ask(person, path, body=None):
        headers = {"Authorization": f"Bearer {site.tokens[person]}"}
        url = f"{site.urls[0]}/api/v1/{path}"
        return http.request("GET" if body is None else "POST", url, json=body, headers=headers)

    def is_up():
        try:
            return ask("erin", "incidents/").is_success
        except httpx.TransportError:
            return False

    def rows():
        tables = ("agent_turn", "incidents_alert", "incidents_incident", "approvals_decision", "audit_entry")
        return [site.sql(f"SELECT count(*) FROM {table}") for table in tables]

    eventually(is_up, "the web process", 240)
    site.world.down.add("cart")
    eventually(lambda: len(site.sql("SELECT 1 FROM audit_entry WHERE event = 'service.status_changed'")) > 2)
    proposal = ask("erin", "proposals/", {"action": "restart_service", "arguments": {"name": "cart"}}).json()
    path, chat = f"proposals/{proposal['id']}/", ask("erin", "conversations/", {}).json()["id"]
    writes = [
        ("ada", f"{path}approve/", {"rationale": "The cart is down.", "digest": proposal["digest"]}),
        ("erin", f"conversations/{chat}/messages/", {"text": "Check cart"}),
        ("erin", "incidents/", {"title": "Orders fail", "severity": "SEV2"}),
        ("monitor", "alerts/generic/", {"title": "Disk full"}),
    ]

    ballast, ledger = site.folder / "data/ballast", Ledger(proposals={proposal["id"]})
    fill(ballast)
    # SQLite first uses up the room that its log already has.
    while (opened := ask("erin", "conversations/", {})).is_success:
        ledger.conversations.add(opened.json()["id"].replace("-", ""))
    before = rows()
    refusals = [ask(*write) for write in writes]
    assert [(one.status_code, one.json()["code"]) for one in refusals] == [(503, "disk_full")] * 4, refusals
    assert rows() == before
    assert ask("ada", path).json()["status"] == "pending"  # reading still works
    assert not site.world.restarts

    ballast.unlink()
    site.world.signed["cart"] = proposal["id"]
    assert all(ask(*write).is_success for write in writes)
    eventually(lambda: ask("ada", path).json()["status"] == "succeeded", "the restart", 120)
    eventually(lambda: not any(checks.unfinished(site, ledger)), "the conversations", 120)
    return ledger


if __name__ == "__main__":
    with installed(Path(sys.argv[1])) as site, httpx.Client(trust_env=False, timeout=120) as http:
        acknowledged = with_a_full_disk(site, http)
        site.stop()
        problems = checks.check(site, acknowledged)
        assert not any(problems.values()), problems
