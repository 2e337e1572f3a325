"""The approver's night in Chromium, through real workers, from a notification's link."""

import re
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, Visitor, chromium
from tests.support.http import Reply, Server
from tests.support.programs import eventually
from tests.support.stack import PASSWORD, Stack
from tests.support.target import RATIONALE, Target

pytestmark = pytest.mark.system

HTML = '<img src=x onerror="alert(1)"><script>alert(2)</script>'
LONG = (HTML + "W" * 5000)[:5000]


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
            stack.silent = Target(folder, "silent")
            stack.silent.entry["restart"] = {"command": ["sleep", "600"], "timeout_s": 0.1}
            stack.noisy = Target(folder, "noisy", description=HTML)
            stack.noisy.entry["restart"]["command"] = ["echo", LONG]
            (folder / "runbooks").mkdir()
            steps = "# Service down\n\n1. Read the logs.\n2. If the pool is exhausted, restart the service.\n"
            (folder / "runbooks/service-down.md").write_text(steps)
            stack.run("load", "runbooks", "runbooks", check=True)
            targets = (stack.inventory, stack.orders, stack.slow, stack.silent, stack.noisy)
            stack.load_services(*({"name": one.name, **one.entry} for one in targets))
            stack.add_user("erin", "engineer", "sender")
            stack.add_user("ada", "approver", "admin")
            yield stack.start()


@pytest.fixture(autouse=True)
def close_pages(night):
    yield
    for context in night.browser.contexts:
        context.close()


def propose(stack, name, reason="Its pool is exhausted."):
    asked = {"action": "restart_service", "arguments": {"name": name}, "reason": reason}
    return stack.api("erin").post("proposals/", json=asked).json()["id"]


def told(stack, title):
    def arrived():
        return next((one.json for one in stack.hook.requests if one.json["title"].startswith(title)), None)

    return eventually(arrived, title)


def assert_in_first_screen(page, *facts):
    """Of a small phone, less its browser's bars."""
    assert page.viewport_size == PHONE
    for fact in facts:
        box = eventually(page.get_by_text(fact, exact=True).first.bounding_box)  # none during a live update
        assert 0 < box["y"] < box["y"] + box["height"] < 550
        assert 0 < box["x"] < box["x"] + box["width"] < PHONE["width"]


def test_from_the_link_to_a_restart_on_a_phone_without_javascript(night):
    pk = propose(night, "inventory")
    link = re.search(r"http\S+", told(night, f"Needs a signature: #{pk}")["message"])[0]
    watcher = Visitor(night.browser, night.url, viewport=PHONE)
    watcher.sign_in("ada", PASSWORD, at=link)
    assert_in_first_screen(watcher.page, "restart_service", '"inventory"')
    watcher.inspect("approval-phone")

    page = Visitor(night.browser, night.url, viewport=PHONE, java_script_enabled=False).sign_in(
        "ada", PASSWORD, at=link
    )
    assert page.url == link
    assert_in_first_screen(page, "restart_service", '"inventory"')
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
    pk, logged = propose(night, "orders"), len(night.output)
    erin = Visitor(night.browser, night.url, viewport=PHONE, color_scheme="dark")
    ada = Visitor(night.browser, night.url)
    asking = erin.sign_in("erin", PASSWORD, at=f"/approvals/{pk}/")
    asking.get_by_text("Break the glass").click()
    asking.get_by_label("Why it cannot wait").fill("Half a thought")

    deciding = ada.sign_in("ada", PASSWORD, at="/approvals/freezes/")
    alone = asking.get_by_role("button", name="Run it alone")
    held = []

    def hold_updates(route):
        """So that the button is pressed before the page has heard of the freeze."""
        if route.request.method == "GET":
            held.append(route)
        else:
            route.continue_()

    asking.route(asking.url, hold_updates)
    deciding.get_by_label("Reason").fill("Year-end close.")
    deciding.get_by_role("button", name="Freeze writes").click()
    expect(asking.locator(".banners")).to_contain_text("All writes are frozen")
    alone.click()
    expect(asking.get_by_role("alert").filter(has_text="frozen")).to_be_visible()
    for route in held:
        route.fulfill(status=204)
    asking.unroute(asking.url)
    expect(asking.locator(".proposal")).to_contain_text("It cannot be signed just now")
    expect(asking.get_by_label("Why it cannot wait")).to_have_value("Half a thought")
    expect(alone).to_be_disabled()
    ada.inspect("freezes")
    erin.inspect("frozen-phone")
    deciding.get_by_role("button", name="Lift").click()
    expect(asking.locator(".banners")).not_to_contain_text("frozen")
    expect(asking.locator(".proposal")).not_to_contain_text("frozen")
    expect(alone).to_be_enabled()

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
    assert (night.orders.restarts, "Traceback" in night.output[logged:]) == (1, False)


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


def test_an_unknown_outcome_is_settled_from_its_notification(night):
    pk = propose(night, "silent")
    ada = Visitor(night.browser, night.url, viewport=PHONE)
    page = ada.sign_in("ada", PASSWORD, at=f"/approvals/{pk}/")
    page.get_by_label("Your rationale").fill(RATIONALE)
    page.get_by_role("button", name="Sign:").click()
    link = re.search(r"http\S+", told(night, f"Outcome unknown, to be settled: #{pk}")["message"])[0]
    assert link == page.url
    expect(page.get_by_role("region", name="Did it work?")).to_contain_text("It may have restarted")
    expect(page.get_by_label("Your rationale")).to_be_empty()
    ada.survey("unknown")
    page.get_by_label("Your rationale").fill("!!!!!!!!!!")
    page.get_by_role("button", name="It failed").click()
    expect(page.get_by_role("alert").filter(has_text="Say why")).to_be_in_viewport()
    expect(page.get_by_label("Your rationale")).to_have_value("!!!!!!!!!!")
    page.get_by_label("Your rationale").fill("Its process id is the same.")
    page.get_by_role("button", name="It failed").click()
    expect(page.locator(".proposal")).to_have_attribute("data-state", "failed")
    expect(page.locator(".proposal")).to_contain_text("ada settled it as failed: Its process id is the same.")
    expect(page.get_by_text("Say why")).to_have_count(0)


def test_long_text_and_html_break_no_screen(night):
    alert = {"title": LONG, "severity": "SEV1", "service": "noisy"}
    night.api("erin").post("alerts/generic/", json=alert).raise_for_status()
    pk = propose(night, "noisy", LONG[:2000])
    ada = Visitor(night.browser, night.url, viewport=PHONE, color_scheme="dark")
    page = ada.sign_in("ada", PASSWORD, at="/approvals/freezes/")

    def check(name):
        expect(page.locator("main")).to_contain_text(HTML)
        expect(page.locator("main :is(img, script), .banners :is(img, script)")).to_have_count(0)
        ada.inspect(f"long-{name}")

    page.get_by_label("Freeze", exact=True).select_option("noisy")
    page.get_by_label("Reason").fill(LONG[:2000])
    page.get_by_role("button", name="Freeze writes").click()
    expect(page.get_by_role("button", name="Lift")).to_be_visible()
    check("freezes")
    page.goto(f"/approvals/{pk}/")
    assert_in_first_screen(page, "restart_service", '"noisy"')
    page.get_by_label("Your rationale").fill(LONG[:2000])
    page.get_by_role("button", name="Refuse").click()
    expect(page.locator(".proposal")).to_have_attribute("data-state", "rejected")
    check("proposal")
    page.goto("/approvals/freezes/")
    page.get_by_role("button", name="Lift").click()
    expect(page.get_by_text("Nothing is frozen")).to_be_visible()
    for name, path in {"audit": "/audit/?service=noisy", "story": f"/audit/actions/{pk}/"}.items():
        page.goto(path)
        check(name)
    page.get_by_role("link", name="proposal.created").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("proposal.created")
    check("entry")


@pytest.fixture
def noting(night):
    """An engineer who has typed a note, and not yet sent it."""
    incident = night.api("erin").post("incidents/", json={"title": "Slow", "severity": "SEV3"}).json()["id"]
    erin = Visitor(night.browser, night.url, viewport=PHONE)
    erin.sign_in("erin", PASSWORD, at=f"/incidents/{incident}/").get_by_label("Note").fill(HTML)
    return erin


def through_a_lost_connection_and_sign_in(visitor, name, field, button):
    """Presses the button offline, then signed out, then after signing in again."""
    page, typed = visitor.page, field.input_value()
    banner = page.locator("#trouble")
    eventually(lambda: page.evaluate("() => stream?.readyState === EventSource.OPEN"), "the stream")
    visitor.context.set_offline(True)
    expect(page.locator("#offline")).to_be_visible()
    button.click()
    expect(banner).to_contain_text("did not answer")
    visitor.context.clear_cookies(name="seconder_session")
    visitor.context.set_offline(False)
    expect(banner).to_contain_text("You are signed out")
    expect(banner).to_have_attribute("data-by", "person")  # though the page has since failed too
    with page.expect_response(lambda response: response.status == 401):
        button.click()
    expect(banner).to_contain_text("You are signed out. Nothing was changed. What you typed is still here.")
    expect(banner).to_be_in_viewport()
    expect(page.locator("#offline")).to_be_hidden()
    expect(field).to_have_value(typed)
    forgive(visitor, "Failed to load resource", "EventSource", "htmx:", "Response Status Error Code 401")
    visitor.inspect(f"signed-out-{name}")
    with visitor.context.expect_page() as opened:
        banner.get_by_role("link", name="Sign in").click()
    tab = opened.value
    tab.get_by_label("Username").fill(name)
    tab.get_by_label("Password").fill(PASSWORD)
    tab.keyboard.press("Enter")
    expect(tab).to_have_url(page.url)
    tab.close()
    button.click()


def forgive(visitor, *beginnings):
    """Chromium and htmx log each failed request, which here is the point."""
    visitor.errors[:] = [error for error in visitor.errors if not error.startswith(beginnings)]


def test_a_rationale_outlasts_a_lost_connection_and_an_expired_sign_in(night):
    ada = Visitor(night.browser, night.url, viewport=PHONE, color_scheme="dark")
    page = ada.sign_in("ada", PASSWORD, at=f"/approvals/{propose(night, 'noisy')}/")
    field = page.get_by_label("Your rationale")
    field.fill("The cause is upstream.")
    through_a_lost_connection_and_sign_in(ada, "ada", field, page.get_by_role("button", name="Refuse"))
    expect(page.locator(".proposal")).to_contain_text("Refused by ada")
    expect(page.locator(".proposal")).to_contain_text("The cause is upstream.")
    expect(page.locator("#trouble")).to_be_hidden()


def test_an_ordinary_form_outlasts_them_too(noting):
    page = noting.page
    button = page.get_by_role("button", name="Add note")
    through_a_lost_connection_and_sign_in(noting, "erin", page.get_by_label("Note"), button)
    expect(page.locator(".timeline")).to_contain_text(HTML)


@contextmanager
def notes_failing(stack, body):
    stack.sql(f"CREATE TRIGGER broken BEFORE INSERT ON incidents_note BEGIN {body}; END")
    try:
        yield
    finally:
        stack.sql("DROP TRIGGER broken")


def test_error_pages_say_what_happened_and_keep_the_text(night, noting):
    page = noting.page

    def send(title):
        page.get_by_label("Note").fill(HTML)
        page.get_by_role("button", name="Add note").click()
        expect(page.get_by_role("heading", name=title)).to_be_visible()
        forgive(noting, "Failed to load resource")

    def go_back():
        page.get_by_role("button", name="Go back").click()
        expect(page.get_by_label("Note")).to_have_value(HTML)

    faults = {"Not available just now": "DELETE FROM nowhere", "Something broke": "SELECT RAISE(ABORT, 'no')"}
    for title, fault in faults.items():
        with notes_failing(night, fault):
            send(title)
        expect(page.get_by_label("What you typed")).to_have_value(HTML)
        go_back()

    # On the way, since the script would renew the token, and a live update the cookie.
    outdated = urlencode({"csrfmiddlewaretoken": "x" * 32, "text": HTML})
    page.route("**/notes/", lambda route: route.continue_(post_data=outdated), times=1)
    send("Out of date")
    expect(page.get_by_label("What you typed")).to_have_value(HTML)
    noting.survey("error")
    go_back()

    page.reload()
    # In a hidden field, since Chromium takes long to lay out so much.
    ballast = "{type: 'hidden', name: 'ballast', value: 'x'.repeat(3e6)}"
    page.locator("#add-note").evaluate(
        f"form => form.append(Object.assign(document.createElement('input'), {ballast}))"
    )
    send("Too large")
    go_back()

    for path, title in {
        "/audit/": "Not allowed",
        "/nowhere/": "Not found",
        "/report/?days=0": "could not",
    }.items():
        page.goto(path)
        expect(page.get_by_role("heading", name=title)).to_be_visible()
    forgive(noting, "Failed to load resource")
    assert noting.errors == []
