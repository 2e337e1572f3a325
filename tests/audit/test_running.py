"""The real processes, and Chromium."""

import json
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.audit import outsider
from tests.support.browser import Visitor, chromium
from tests.support.http import Reply, Server
from tests.support.programs import eventually
from tests.support.stack import PASSWORD, Remote, Stack
from tests.support.target import RATIONALE, Target

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """Started with a trigger missing. Then checkout was restarted."""
    folder = tmp_path_factory.mktemp("audit")
    with Server() as hook:
        env = {
            "SECONDER_CHECKPOINT_INTERVAL_S": "1",
            "SECONDER_CHECKPOINT_FILE": str(folder / "copy.jsonl"),
            "SECONDER_CHECKPOINT_URL": hook.on("/hook", Reply()),
        }
        with Stack(folder, **env) as stack:
            stack.hook = hook
            stack.load_services({"name": "checkout", **Target(folder, "checkout").entry})
            stack.add_user("erin", "engineer")
            stack.add_user("ada", "approver", "admin")
            stack.sql("DROP TRIGGER audit_entry_no_update")
            erin, ada = stack.start().api("erin"), stack.api("ada")
            Remote(erin).send("Restart checkout").until("waiting_approval")
            signature = {"rationale": RATIONALE, "digest": ada.get("proposals/1/").json()["digest"]}
            assert erin.post("proposals/1/approve/", json=signature).status_code == 403
            assert ada.post("proposals/1/approve/", json=signature).status_code == 200
            eventually(lambda: ada.get("proposals/1/").json()["status"] == "succeeded")
            yield stack


def test_start_up_restores_the_triggers_once(stack):
    [entry] = stack.api("ada").get("audit/?event=audit.triggers_restored").json()["results"]
    assert entry["data"]["faults"] == ["audit_entry_no_update is missing"]


def test_who_restarted_checkout_why_and_on_what_evidence_in_three_clicks(stack):
    with chromium() as browser:
        visitor = Visitor(browser, stack.url, timezone_id="Asia/Tokyo")
        page = visitor.sign_in("ada", PASSWORD)
        page.get_by_role("link", name="Audit", exact=True).click()
        expect(page.locator("main")).to_contain_text("Signed up to entry")
        expect(page.locator("main .notice.bad")).to_have_count(0)
        expect(page.locator("main")).not_to_contain_text("not reaching")
        visitor.survey("audit-list")
        page.get_by_role("navigation", name="What ran on").get_by_role("link", name="checkout").click()
        expect(page.locator(".entries .gist")).to_have_text(
            [f"Restart service #1, asked by erin, signed by ada: “{RATIONALE}”"]
        )
        page.get_by_role("link", name="Restart service #1").click()
        for fact in ("Asked by erin", "Signed by ada", RATIONALE, "Evidence, as the signers saw it"):
            expect(page.get_by_text(fact).first).to_be_in_viewport()
        for fact in ("Get service status", "access.denied"):
            expect(page.locator("main")).to_contain_text(fact)
        visitor.survey("audit-story")

        with page.expect_download() as download:
            page.get_by_role("link", name="Download receipt").click()
        receipt = outsider.check_receipt(
            Path(download.value.path()).read_text(), stack.run("audit", "keys").stdout
        )
        assert receipt["status"] == "succeeded"
        page.get_by_role("link", name="action.succeeded").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("action.succeeded")
        visitor.survey("audit-entry")

        [entry] = stack.api("ada").get("audit/?event=action.succeeded").json()["results"]
        in_tokyo = datetime.fromisoformat(entry["time"]) + timedelta(hours=9)
        expect(page.locator("main")).to_contain_text(f"{in_tokyo:%Y-%m-%d %H:%M:%S} JST")
        page.goto("/audit/?event=action.succeeded")
        for minutes, found in [(0, "Restart service #1"), (1, "No entries match")]:
            page.locator(".sieve details").evaluate("details => details.open = true")
            since = in_tokyo + timedelta(minutes=minutes)
            page.get_by_label("From (Asia/Tokyo)").fill(f"{since:%Y-%m-%dT%H:%M}")
            with page.expect_navigation():
                page.get_by_role("button", name="Filter").click()
            expect(page.locator(".entries")).to_contain_text(found)

        eventually(lambda: stack.api("ada").get("proposals/1/").json()["effect"], "the effect to be judged")
        page.get_by_role("link", name="Report").click()
        expect(page.get_by_role("row", name="Restart service checkout")).to_contain_text("1 of 1")
        expect(page.locator("#to-approve")).to_contain_text("too few for a median")
        visitor.survey("report")


def test_the_export_verifies_as_served(stack):
    lines = stack.api("ada").get("audit/export/jsonl/").text.splitlines()
    assert len(lines) > 10
    outsider.check_chain(map(json.loads, lines))


def test_the_scheduler_signs_while_idle_and_its_copies_catch_a_cut(stack):
    pem, copy = stack.run("audit", "keys").stdout, stack.scratch / "copy.jsonl"

    def signed_twice(lines):
        seqs = [outsider.open_envelope(line, pem, "seconder-checkpoint-1")["seq"] for line in lines]
        return len(seqs) > 1 and seqs[-1] == seqs[-2] > 5

    eventually(lambda: signed_twice([request.body for request in stack.hook.requests]))
    eventually(lambda: copy.exists() and signed_twice(copy.read_text().splitlines()))
    stack.stop()
    assert stack.run("audit", "verify").returncode == 0
    stack.sql("DROP TRIGGER audit_entry_no_delete")
    stack.sql("DELETE FROM audit_entry WHERE seq > 5")
    done = stack.run("audit", "verify", "--checkpoints", str(copy))
    assert (done.returncode, done.stdout) == (1, "")
    assert "Entry 6 is missing" in done.stderr
