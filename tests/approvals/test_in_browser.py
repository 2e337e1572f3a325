"""The approver's night in Chromium, through real workers, from a notification's link."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, Visitor, chromium
from tests.support.estate import RATIONALE, Target
from tests.support.http import Reply, Server
from tests.support.programs import eventually
from tests.support.stack import PASSWORD, Stack


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    folder = tmp_path_factory.mktemp("night")
    with Server() as hook, chromium() as browser:
        url = hook.on("/hook", Reply(200)).replace("http", "json")
        with Stack(folder, SECONDER_NOTIFY_URLS=url, SECONDER_HEALTH_INTERVAL_S="0.5") as stack:
            stack.hook, stack.browser = hook, browser
            stack.inventory = Target(folder, runbook="service-down")
            stack.orders = Target(folder, "orders", depends_on=["inventory"])
            stack.orders.entry["approval"] = {"quorum": 2, "break_glass": True}
            stack.slow = Target(folder, "slow")
            waits = 'until test -e "$0.go"; do sleep 0.1; done; touch "$0"'
            stack.slow.entry["restart"]["command"] = ["sh", "-c", waits, str(stack.slow.healthy)]
            (folder / "runbooks").mkdir()
            steps = "# Service down\n\n1. Read the logs.\n2. If the pool is exhausted, restart the service.\n"
            (folder / "runbooks/service-down.md").write_text(steps)
            stack.run("load", "runbooks", "runbooks", check=True)
            targets = (stack.inventory, stack.orders, stack.slow)
            stack.load_services(*({"name": one.name, **one.entry} for one in targets))
            stack.add_user("erin", "engineer")
            stack.add_user("ada", "approver")
            yield stack.start()


def propose(stack, name):
    asked = {"action": "restart_service", "arguments": {"name": name}, "reason": "Its pool is exhausted."}
    return stack.api("erin").post("proposals/", json=asked).json()["id"]


def told(stack, title):
    def arrived():
        return next((one.json for one in stack.hook.requests if one.json["title"].startswith(title)), None)

    return eventually(arrived, title)


def test_from_the_link_to_a_restart_on_a_phone_without_javascript(night):
    pk = propose(night, "inventory")
    link = re.search(r"http\S+", told(night, f"Needs a signature: #{pk}")["message"])[0]
    watcher = Visitor(night.browser, night.url, viewport=PHONE)
    watcher.sign_in("ada", PASSWORD, at=link)
    watcher.inspect("approval-phone")

    page = Visitor(night.browser, night.url, viewport=PHONE, java_script_enabled=False).sign_in(
        "ada", PASSWORD, at=link
    )
    assert page.url == link
    for fact in ("restart_service", '"inventory"'):
        box = page.get_by_text(fact, exact=True).bounding_box()
        assert 0 < box["y"] + box["height"] < PHONE["height"]
    expect(page.locator(".briefing")).to_contain_text("If the pool is exhausted, restart the service.")
    page.get_by_label("Your rationale").fill("!!!!!!!!!!")
    page.get_by_role("button", name="Sign:").click()
    expect(page.get_by_role("alert").filter(has_text="Say why")).to_be_visible()
    page.get_by_label("Your rationale").fill(RATIONALE)
    page.get_by_role("button", name="Sign:").click()
    expect(page.locator(".proposal")).to_contain_text("Signed by ada")
    assert "inventory is operational" in told(night, f"Succeeded: #{pk}")["message"]
    assert night.inventory.restarts == 1


def test_freeze_stale_afresh_break_glass_review(night):
    pk = propose(night, "orders")
    erin = Visitor(night.browser, night.url, viewport=PHONE, color_scheme="dark")
    ada = Visitor(night.browser, night.url)
    asking = erin.sign_in("erin", PASSWORD, at=f"/approvals/{pk}/")
    asking.get_by_text("Break the glass").click()
    asking.get_by_label("Why it cannot wait").fill("Half a thought")

    deciding = ada.sign_in("ada", PASSWORD, at="/approvals/freezes/")
    deciding.get_by_label("Reason").fill("Year-end close.")
    deciding.get_by_role("button", name="Freeze writes").click()
    expect(asking.locator(".banners")).to_contain_text("All writes are frozen")
    expect(asking.locator(".proposal")).to_contain_text("It cannot be signed just now")
    expect(asking.get_by_label("Why it cannot wait")).to_have_value("Half a thought")
    ada.inspect("freezes")
    erin.inspect("frozen-phone")
    deciding.get_by_role("button", name="Lift").click()
    expect(asking.locator(".banners")).not_to_contain_text("frozen")

    night.orders.healthy.touch()
    expect(asking.locator(".proposal")).to_contain_text("was down when this was proposed")
    expect(asking.locator(".proposal")).to_have_attribute("data-state", "stale")
    erin.inspect("stale-phone")
    night.orders.healthy.unlink()
    asking.get_by_role("button", name="Propose afresh").click()
    expect(asking.locator(".proposal")).to_have_attribute("data-state", "pending")
    deciding.goto(asking.url)
    ada.inspect("approval")

    asking.get_by_text("Break the glass").click()
    asking.get_by_label("Why it cannot wait").fill("!!!!!!!!!!")
    asking.get_by_role("button", name="Run it alone").click()
    expect(asking.get_by_role("alert").filter(has_text="Say why")).to_be_in_viewport()
    asking.get_by_label("Why it cannot wait").fill("Nobody answers, and checkout is down.")
    asking.get_by_role("button", name="Run it alone").click()
    expect(asking.locator(".proposal")).to_have_attribute("data-state", "succeeded")
    assert "erin acted alone" in told(night, "Break-glass")["message"]

    deciding.get_by_role("link", name="waits for a review").click()
    ada.inspect("inbox")
    deciding.get_by_role("link", name="Restart orders").first.click()
    ada.inspect("review")
    deciding.get_by_label("Your rationale").fill("It was the right call.")
    deciding.get_by_role("button", name="Sign off").click()
    expect(asking.locator(".proposal")).to_contain_text("Reviewed by ada")
    expect(asking.locator(".banners")).not_to_contain_text("review")
    assert (night.orders.restarts, "Traceback" in night.output) == (1, False)


def test_a_signatures_answer_that_arrives_late_does_not_hide_the_outcome(night):
    pk, held = propose(night, "slow"), []
    page = Visitor(night.browser, night.url).sign_in("ada", PASSWORD, at=f"/approvals/{pk}/")

    def hold(route):
        if route.request.method == "POST":
            held.append((route, route.fetch()))
        else:
            route.continue_()

    page.route(page.url, hold)
    page.get_by_label("Your rationale").fill(RATIONALE)
    page.get_by_role("button", name="Sign:").click()
    eventually(lambda: page.title() and held, "the answer")  # asking the page lets Playwright call `hold`
    night.slow.healthy.with_suffix(".healthy.go").touch()
    expect(page.locator("#told")).to_contain_text("outcome", ignore_case=True)
    [(route, answer)] = held
    route.fulfill(response=answer)
    expect(page.get_by_role("button", name="Sign:")).to_have_count(0)
    page.wait_for_function("() => !document.querySelector('.htmx-request, .htmx-settling')")
    expect(page.locator(".proposal")).to_have_attribute("data-state", "succeeded")
