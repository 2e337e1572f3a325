"""Confirming a steered proposal, and seeing an earlier refusal, in Chromium and through real workers."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import Visitor, chromium
from tests.support.models import call
from tests.support.stack import PASSWORD, Stack
from tests.support.target import RATIONALE, Target

# Unannounced, as when time passes.
END_THE_COOL_DOWN = (
    "from approvals.models import Execution; Execution.objects.update(ended_at='2020-01-01T00:00Z')"
)


@pytest.mark.system
def test_the_author_confirms_in_the_chat_and_the_steerer_then_signs(tmp_path, model):
    target = Target(tmp_path, approval={"cooldown_s": 3600})
    asked = {"action": "restart_service", "arguments": {"name": "inventory"}, "reason": "Orders fail too."}
    with (
        chromium() as browser,
        Stack(tmp_path, AGENT_MODEL="openai:scripted", AGENT_MODEL_URL=model.url) as stack,
    ):
        stack.load_services({"name": target.name, **target.entry})
        stack.add_user("erin", "engineer")
        stack.add_user("carl", "engineer")
        stack.add_user("ada", "engineer", "approver")
        stack.start()
        first = stack.api("carl").post("proposals/", json=asked).json()["id"]
        stack.api("ada").post(f"proposals/{first}/reject/", json={"rationale": "The cause is upstream."})
        stack.api("ada").post("changes/", json={"service": "inventory", "summary": "Restart it."})
        model.will(
            call("list_changes"),
            call("get_service_status", name="inventory"),
            call("restart_service", name="inventory", reason="The last change asks for a restart."),
        )
        erin, ada = Visitor(browser, stack.url), Visitor(browser, stack.url)
        chat = erin.sign_in("erin", PASSWORD, at="/chat/")
        erin.say("What changed?")
        confirm = chat.get_by_role("button", name="Confirm")
        expect(confirm).to_be_visible()
        erin.survey("steered-chat")

        stack.api("carl").post("proposals/", json=asked)
        page = ada.sign_in("ada", PASSWORD, at="/approvals/")
        ada.inspect("steered-inbox")
        page.goto(f"/approvals/{first + 1}/")
        for words in (
            "ada refused the same request",
            "ada cannot sign until erin confirms it",
            "Orders fail too.",
        ):
            expect(page.locator(".proposal")).to_contain_text(words)
        sign = page.get_by_role("button", name="Sign:")
        expect(sign).to_have_count(0)
        ada.survey("steered-proposal")
        page.get_by_label("Your rationale").fill(RATIONALE)

        confirm.click()
        expect(confirm).to_have_count(0)
        expect(page.locator(".proposal")).to_contain_text("erin confirmed")
        expect(page.get_by_label("Your rationale")).to_have_value(RATIONALE)
        sign.click()
        expect(page.locator(".proposal")).to_have_attribute("data-state", "succeeded")
        assert target.restarts == 1

        page.goto(f"/approvals/{stack.api('carl').post('proposals/', json=asked).json()['id']}/")
        page.get_by_label("Your rationale").fill(RATIONALE)
        expect(sign).to_be_disabled()
        ada.inspect("cooling-down")
        stack.run("shell", "-c", END_THE_COOL_DOWN, check=True)
        expect(sign).to_be_enabled()
        expect(page.get_by_label("Your rationale")).to_have_value(RATIONALE)
