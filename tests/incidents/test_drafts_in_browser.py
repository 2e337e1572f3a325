"""In Chromium: typed text is kept, and failing and retired services look the part."""

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from approvals import decisions
from core.web import live
from incidents.models import Incident, Service
from incidents.notes.models import Note
from tests.support import factories
from tests.support.alerts import Monitor, alert
from tests.support.programs import eventually
from tests.support.target import RATIONALE, propose_restart

pytestmark = pytest.mark.system

TYPED = "Half a thought <b>about</b> the pool"


def test_a_rationale_stays_in_sight_when_its_form_goes(visit, engineer, approver, target):
    proposal = propose_restart(engineer)
    visitor = visit(approver, proposal.get_absolute_url())
    page = visitor.page
    page.locator("#rationale").fill(TYPED)
    decisions.reject(proposal.pk, user=factories.user("bo", "approver"), rationale=RATIONALE)
    expect(page.get_by_label("What you typed")).to_have_value(TYPED)
    expect(page.locator("#rationale")).to_have_count(0)
    visitor.survey("kept-text")
    page.reload()
    page.get_by_role("button", name="Discard").click()
    page.reload()
    expect(page.get_by_label("What you typed")).to_have_count(0)

    page.goto(propose_restart(engineer).get_absolute_url())
    page.locator("#rationale").fill(RATIONALE)
    page.locator("button[value=approve]").click()
    expect(page.locator("#rationale")).to_have_count(0)
    page.reload()
    expect(page.get_by_label("What you typed")).to_have_count(0)


def hold_the_first(page, *methods):
    """Holds back the proposal's next refresh (GET) or form (POST). The page's other live parts go on."""
    held = {}

    def hold(route):
        method, is_refresh = route.request.method, route.request.headers.get("hx-trigger") == "proposal"
        wanted = method in methods and (is_refresh or method == "POST")
        if not wanted or held.setdefault(method, route) is not route:
            route.continue_()

    page.route("**/approvals/**", hold)
    return held


def test_a_live_update_that_arrives_after_a_refusal_takes_nothing_away(visit, engineer, approver, target):
    proposal = propose_restart(engineer)
    page = visit(approver, proposal.get_absolute_url()).page
    held = hold_the_first(page, "GET")
    live.announce("proposals")
    eventually(lambda: page.wait_for_timeout(10) or held, "the refresh")
    page.locator("#rationale").fill("!!!!!!!!!!")
    page.locator("button[value=approve]").click()
    refusal = page.get_by_role("alert").filter(has_text="Say why")
    expect(refusal).to_be_visible()
    with page.expect_event("requestfinished", lambda request: request == held["GET"].request):
        held["GET"].continue_()
    page.wait_for_function("() => !document.querySelector('.htmx-request')")
    expect(refusal).to_be_visible()
    expect(page.locator("#rationale")).to_have_value("!!!!!!!!!!")


def test_a_forms_answer_is_shown_though_a_live_update_has_replaced_the_form(
    visit, engineer, approver, target
):
    proposal = propose_restart(engineer)
    page = visit(approver, proposal.get_absolute_url()).page
    held = hold_the_first(page, "GET", "POST")
    live.announce("proposals")
    eventually(lambda: page.wait_for_timeout(10) or held, "the refresh")
    page.locator("#rationale").fill("!!!!!!!!!!")
    page.locator("button[value=approve]").click()
    eventually(lambda: page.wait_for_timeout(10) or "POST" in held, "the form")
    form = page.locator("button[value=approve]").element_handle()
    held["GET"].continue_()
    page.wait_for_function("form => !form.isConnected", arg=form)
    held["POST"].continue_()
    expect(page.get_by_role("alert")).to_contain_text("Say why")


def test_a_note_and_a_message_outlast_the_other_buttons(visit, engineer, target):
    factories.incident(target.service)
    visitor = visit(engineer, "/incidents/INC-001/")
    page = visitor.page
    note, message = page.get_by_label("Note", exact=True), page.get_by_label("Message")
    note.fill(TYPED)
    message.fill("is it the pool")
    page.get_by_role("link", name="Edit").click()
    page.get_by_role("button", name="Save").click()
    with page.expect_response(lambda response: response.request.method == "POST"):
        page.get_by_role("button", name="Investigate", exact=True).click()
    page.wait_for_url("**#chat")
    expect(note).to_have_value(TYPED)
    page.get_by_role("button", name="Add note").dblclick()
    expect(page.locator(".timeline")).to_contain_text(TYPED)
    expect(note).to_have_value("")
    expect(message).to_have_value("is it the pool")
    expect(page.get_by_label("What you typed")).to_have_count(0)
    assert (Note.objects.count(), visitor.errors) == (1, [])

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Password")).to_be_visible()
    assert "pool" not in page.evaluate("JSON.stringify(sessionStorage)")


def test_a_failing_service_and_a_retired_one(visit, engineer, target):
    factories.service("web", depends_on=[target.service])
    Service.objects.update(status="operational")
    visitor = visit(engineer, "/services/")
    page, monitor = visitor.page, Monitor()
    monitor.send(alert(severity="critical") | {"startsAt": timezone.now().isoformat()})
    expect(page.locator("li", has_text="inventory").first).to_contain_text("failing")
    page.goto("/")
    expect(page.locator("h1")).to_have_text("inventory is failing")
    expect(page.locator("#map-any-inventory")).to_contain_text("■ failing")
    visitor.survey("failing-home")
    page.goto("/incidents/INC-001/")
    expect(page.locator(".health .badge").first).to_have_text("failing")
    visitor.inspect("failing-incident")
    page.goto("/services/inventory/")
    visitor.inspect("failing-service")
    Incident.objects.update(status="resolved")
    Service.objects.filter(name="inventory").update(retired_at=timezone.now(), previous_names=["stock"])
    page.reload()
    expect(page.get_by_role("button", name="Investigate")).to_have_count(0)
    visitor.survey("retired-service")
