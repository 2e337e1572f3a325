"""The whole loop in Chromium, as three people, through the demo's real workers and real shop."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, Visitor, chromium
from tests.support.demo import running_demo

pytestmark = [pytest.mark.system, pytest.mark.smoke]

RATIONALE = "The pool is exhausted and nothing upstream is failing."


def decide(page, title, rationale):
    page.get_by_role("link", name=title).first.click()
    page.get_by_label("Your rationale").fill(rationale)
    page.get_by_role("button", name="Sign:").click()


def test_ask_propose_sign_restart_resolve_audit():
    with chromium() as browser, running_demo() as demo:
        old_pid = demo.pid("inventory")
        oncall, admin = Visitor(browser, demo.url), Visitor(browser, demo.url, color_scheme="dark")
        approver = Visitor(browser, demo.url, viewport=PHONE)
        chat = oncall.sign_in("oncall", demo.passwords["oncall"])
        inbox = approver.sign_in("approver", demo.passwords["approver"], at="/approvals/")
        oncall.inspect("home")

        chat.get_by_role("button", name="What is broken?").click()
        expect(chat.locator(".reply")).to_contain_text("inventory")
        incident = re.search(r"INC-\d+", chat.locator(".reply").inner_text())[0]
        expect(inbox.get_by_role("link", name="Restart inventory").first).to_be_visible()  # nobody asked
        oncall.say(f"Investigate {incident}")
        expect(chat.locator(".reply").last.get_by_role("link", name="Proposal #1")).to_be_visible()
        oncall.say("Restart inventory")  # joins it
        restart = chat.locator(".proposal", has_text="Restart inventory")
        expect(restart).to_have_attribute("data-state", "pending")
        expect(chat.locator(".reply").last).to_contain_text("built-in investigator")
        oncall.inspect("chat-proposed")

        chat.reload()
        expect(restart).to_be_visible()
        assert demo.pid("inventory") == old_pid

        inbox.get_by_role("link", name="Restart inventory").first.click()
        expect(inbox.locator("#proposal")).to_contain_text("restart_service")
        expect(inbox.get_by_text('"inventory"', exact=True)).to_be_in_viewport()
        approver.inspect("proposal-phone")
        inbox.get_by_label("Your rationale").fill("!!!!!!!!!!")
        inbox.get_by_role("button", name="Sign:").click()
        expect(inbox.get_by_role("alert").filter(has_text="Say why")).to_be_visible()
        expect(inbox.get_by_label("Your rationale")).to_have_value("!!!!!!!!!!")
        inbox.get_by_label("Your rationale").fill(RATIONALE)
        inbox.get_by_role("button", name="Sign:").click()

        expect(inbox.locator(".proposal")).to_have_attribute("data-state", "succeeded")
        expect(restart).to_have_attribute("data-state", "succeeded")
        expect(restart).to_contain_text(RATIONALE)
        expect(chat.locator("#tail")).to_have_attribute("data-status", "idle")
        assert demo.pid("inventory") != old_pid
        assert demo.get("inventory", "/healthz").status_code == 200
        assert demo.api("oncall").get("services/inventory/").json()["status"] == "operational"
        approver.inspect("proposal-done-phone")

        oncall.say(f"Resolve {incident}")
        inbox.get_by_role("link", name="Approvals").click()
        decide(inbox, f"Resolve {incident}", "Inventory is healthy again.")
        expect(chat.locator(".proposal", has_text=f"Resolve {incident}")).to_have_attribute(
            "data-state", "succeeded"
        )
        expect(chat.locator("#tail")).to_have_attribute("data-status", "idle")
        oncall.inspect("chat-done")
        chat.goto(f"/incidents/{incident}/")
        expect(chat.locator('#incident .badge[data-state="resolved"]')).to_be_visible()
        oncall.inspect("incident")

        audit = admin.sign_in("admin", demo.passwords["admin"], at="/audit/")
        admin.inspect("audit")
        audit.goto("/audit/?event=action.succeeded&target=inventory")
        audit.get_by_role("link", name="action.succeeded").click()
        for fact in ("oncall", "approver", "system:executor", RATIONALE, "operational"):
            expect(audit.locator("main")).to_contain_text(fact)
        admin.inspect("audit-entry")

        [entry] = demo.api("admin").get("audit/?event=action.succeeded&target=inventory").json()["results"]
        assert entry["data"]["requested_by"] == ["system:agent:fulfilment", "oncall"]
        assert entry["data"]["approved_by"] == ["approver"]
        assert entry["data"]["before"]["status"] in ("down", "degraded")
        assert entry["data"]["conversation"]
        assert entry["data"]["invocation"]
        assert demo.run("audit", "verify").returncode == 0
        assert "Traceback" not in demo.output
