"""The chat and the approval form in Chromium, against real workers and a scripted model."""

import os
import re
import signal
import threading

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, Visitor, chromium
from tests.support.models import Say, ScriptedModel, call
from tests.support.programs import eventually
from tests.support.stack import PASSWORD, Stack
from tests.support.target import RATIONALE, Target

pytestmark = pytest.mark.system

HTML = '<img src=x onerror="alert(1)"><script>alert(2)</script>'


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("chat"), ScriptedModel()
    env = {"AGENT_MODEL": "openai:scripted", "AGENT_MODEL_URL": model.url}
    with Stack(folder, **env) as stack, chromium() as browser:
        stack.model, stack.browser, stack.target = model, browser, Target(folder)
        stack.target.log.write_text(f"2025-01-31T14:05:00Z ERROR {HTML}\n")
        stack.load_services({"name": "inventory", "description": HTML, **stack.target.entry})
        stack.add_user("erin", "engineer")
        stack.add_user("ada", "approver")
        yield stack.start()
    model.close()


@pytest.fixture
def erin(stack):
    stack.model.script.clear()
    visitor = Visitor(stack.browser, stack.url)
    visitor.sign_in("erin", PASSWORD)
    yield visitor
    visitor.context.close()


def test_an_answer_streams_and_survives_a_reload(stack, erin):
    release = threading.Event()
    stack.model.will(Say("Inventory is down.", pause=release))
    erin.say("How is it?")
    expect(erin.page.locator(".draft")).to_have_text("Inventory")
    erin.page.reload()
    expect(erin.page.locator(".draft")).to_have_text("Inventory")
    erin.inspect("chat-streaming")
    erin.page.get_by_label("Message").fill("typed meanwhile")
    release.set()
    expect(erin.page.locator(".reply")).to_contain_text("Inventory is down.")
    expect(erin.page.locator(".draft")).to_have_count(0)
    expect(erin.page.get_by_label("Message")).to_have_value("typed meanwhile")


def test_stop_then_retry(stack, erin):
    release = threading.Event()
    stack.model.will(Say("Never finished.", pause=release), "Second try.")
    erin.say("Go")
    expect(erin.page.locator(".draft")).to_have_text("Never")
    erin.page.get_by_role("button", name="Stop").click()
    expect(erin.page.get_by_text("Stopped.")).to_be_visible()
    release.set()
    erin.page.get_by_role("button", name="Retry").click()
    expect(erin.page.locator(".reply")).to_contain_text("Second try.")
    expect(erin.page.locator(".said")).to_have_count(1)
    expect(erin.page.get_by_text("Never finished.")).to_have_count(0)


def test_html_stays_text_and_an_opened_card_stays_open(stack, erin):
    release = threading.Event()
    answer = f"See {HTML} ![x](http://127.0.0.1:9/leak) [here](http://127.0.0.1:9/leak)"
    stack.model.will(
        call("search_service_logs", service="inventory", query="<IMG"), Say(answer, pause=release)
    )
    erin.say(HTML)
    expect(erin.page.locator(".draft")).to_be_visible()
    erin.page.locator(".call > summary").click()
    release.set()
    expect(erin.page.locator("#tail")).to_have_attribute("data-status", "idle")
    expect(erin.page.locator(".log")).to_be_visible()
    expect(erin.page.locator(".log mark")).to_have_text("<img")
    for place in (".said", ".log", ".reply"):
        expect(erin.page.locator(place)).to_contain_text(HTML)
    expect(erin.page.locator('main img, main script, main a[href*="leak"]')).to_have_count(0)
    erin.inspect("chat-html")


def test_an_answer_is_checked_and_its_note_reaches_the_timeline(stack, erin):
    page = erin.page
    page.goto("/incidents/new/")
    page.get_by_label("Title").fill("Stock lookups fail")
    page.get_by_label("Service").select_option("inventory")
    page.get_by_role("button", name="Open incident").click()
    page.get_by_label("Note").fill("Typed meanwhile")
    incident = re.search(r"INC-\d+", page.url)[0]

    chat = erin.page = erin.context.new_page()
    calls = [
        ("search_service_logs", {"service": "inventory"}),
        ("get_runbook", {"slug": "missing"}),
        ("save_incident_note", {"incident_id": incident, "text": f"The log has {HTML}"}),
    ]
    stack.model.will(Say(calls=calls), "It logs an error [call 1]. I restarted inventory, as in INC-042.")
    chat.goto("/")
    erin.say("Fix it")
    expect(chat.locator(".unfounded li")).to_have_count(2)
    expect(chat.locator(".provenance")).to_contain_text("Read: service logs (inventory). Failed: runbook")
    expect(chat.locator(".log")).to_be_hidden()
    chat.get_by_role("link", name="[call 1]").click()
    expect(chat.locator(".log")).to_be_visible()
    erin.inspect("chat-checked")
    chat.set_viewport_size(PHONE)
    erin.inspect("chat-checked-phone")
    chat.close()

    erin.page = page
    expect(page.locator(".timeline")).to_contain_text(HTML)
    page.get_by_role("button", name="Add note").click()
    expect(page.locator(".timeline li").last).to_contain_text("Typed meanwhile")
    erin.inspect("timeline")
    page.set_viewport_size(PHONE)
    erin.inspect("timeline-phone")
    with page.expect_download() as download:
        page.get_by_role("link", name="Postmortem", exact=True).click()
        page.get_by_role("link", name="Download").click()
    assert "Typed meanwhile" in download.value.path().read_text()


def test_a_dropped_connection_loses_nothing(stack, erin):
    release = threading.Event()
    stack.model.will(Say("Finished while you were away.", pause=release))
    erin.say("Go")
    expect(erin.page.locator(".draft")).to_be_visible()
    os.kill(stack.child("web"), signal.SIGKILL)
    expect(erin.page.locator("#offline")).to_be_visible()
    release.set()
    expect(erin.page.locator(".reply")).to_contain_text("Finished while you were away.")
    expect(erin.page.locator("#offline")).to_be_hidden()


def test_an_expired_sign_in_keeps_what_was_typed(stack, erin):
    erin.say("Hello")
    expect(erin.page.locator("#tail")).to_have_attribute("data-status", "idle")
    erin.context.clear_cookies(name="seconder_session")
    erin.say("A long message")
    expect(erin.page.locator("#trouble")).to_contain_text("signed out")
    expect(erin.page.get_by_label("Message")).to_have_value("A long message")

    chat, erin.page = erin.page, erin.context.new_page()
    erin.sign_in("erin", PASSWORD).close()
    chat.get_by_role("button", name="Send").click()
    expect(chat.locator(".said").last).to_have_text("A long message")
    expect(chat.get_by_label("Message")).to_have_value("")


def test_the_forms_propose_and_sign_without_javascript(stack):
    engineer = Visitor(stack.browser, stack.url, java_script_enabled=False).sign_in("erin", PASSWORD)
    engineer.get_by_role("link", name=re.compile("^inventory")).click()
    engineer.get_by_role("link", name="Propose a restart").click()
    engineer.get_by_label("Reason").fill(HTML)
    engineer.get_by_role("button", name="Propose").click()
    expect(engineer.get_by_role("button", name="Sign:")).to_have_count(0)

    phone = Visitor(stack.browser, stack.url, viewport=PHONE, java_script_enabled=False)
    approver = phone.sign_in("ada", PASSWORD, at=engineer.url)
    expect(approver.locator("blockquote").first).to_have_text(HTML)
    approver.get_by_label("Your rationale").fill(RATIONALE)
    approver.get_by_role("button", name="Sign:").click()
    expect(approver.get_by_text("Signed by ada")).to_be_visible()
    eventually(lambda: stack.target.restarts == 1, "the restart")


def test_a_command_is_completed_and_sent(stack, erin):
    page, box = erin.page, erin.page.get_by_label("Message")
    erin.say("/get_service")
    page.get_by_role("button", name="/get_service_status").click()
    expect(box).to_have_value("/get_service_status ")
    page.get_by_role("option", name="name=").click()
    expect(page.get_by_role("option", name="inventory")).to_be_visible()
    box.press("Tab")
    expect(box).to_have_value("/get_service_status name=inventory ")
    box.press("Enter")
    expect(page.locator("details.call[open]")).to_contain_text("inventory")
    expect(box).to_be_empty()

    box.fill("/list")
    first, held = page.get_by_role("option").first, []
    expect(first).to_contain_text("/list_changes")
    page.route(
        f"**{page.get_by_role('listbox').get_attribute('data-url')}",
        lambda route: held.append(route),
        times=1,
    )
    box.press("_")
    box.press("ArrowDown")  # before the list for what was typed has arrived
    eventually(lambda: page.wait_for_timeout(10) or held, "the request")
    earlier = first.element_handle()
    held[0].continue_()
    page.wait_for_function("option => !option.isConnected", arg=earlier)
    erin.survey("chat-commands")
    box.press("Enter")
    expect(box).to_have_value("/list_changes ")
