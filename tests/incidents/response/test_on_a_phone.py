"""From an alert to a postmortem, in Chromium on a phone. The server and the workers run in this process."""

import pytest
from playwright.sync_api import expect

from tests.support import factories
from tests.support.alerts import Monitor, alert
from tests.support.browser import PHONE
from tests.support.target import Target, propose_restart, sign

pytestmark = pytest.mark.system


def test_from_a_notifications_link_to_resolved(visit, channels, shift, settings, workers, tmp_path):
    ann = factories.user("ann", "engineer", teams=["stock"])
    target = Target(tmp_path, owner="stock").create()
    factories.service("orders", owner="web", depends_on=[target.service], status="operational")
    shift("Ann")
    phone = visit(ann, look="-phone-dark")
    page, settings.SECONDER_URL = phone.page, phone.page.url.rstrip("/")
    page.goto("about:blank")
    phone.context.clear_cookies()

    def press(name, role="button"):
        page.get_by_role(role, name=name, exact=True).click()

    def look(name):
        phone.survey(name)
        page.set_viewport_size(PHONE)

    monitor = Monitor()
    alerts = [{"severity": "critical"}, {"name": "OrdersFailing", "service": "orders", "notes": {}}]
    for one in alerts:
        monitor.send(alert(**one))
    proposal = propose_restart(factories.user("kim", "engineer"))
    workers.drain()
    link = channels.messages("ann")[0]["message"].splitlines()[0]
    phone.sign_in("ann", factories.PASSWORD, at=link)
    standing = page.get_by_label("Where it stands")
    for first in (page.get_by_role("button", name="Acknowledge"), standing.get_by_text("Restart inventory")):
        expect(first).to_be_in_viewport(ratio=1)
    look("incident-new")
    press("Acknowledge")
    expect(standing).to_contain_text("You · acknowledged")

    press("Home", "link")
    look("home-mine")
    page.get_by_role("link", name="OrdersFailing").click()
    press("Merge", "link")
    look("merge")
    press("Merge")
    expect(page.locator(".alerts")).to_contain_text("OrdersFailing")

    press("Post an update", "link")
    page.get_by_label("Update").fill(
        f"{page.get_by_label('Update').input_value()}\nNext update in 30 minutes."
    )
    look("update")
    press("Send update")
    expect(page.locator("#incident")).to_contain_text("Next update in 30 minutes.")
    workers.drain()
    assert "ann is working on it" in channels.messages("other")[-1]["message"]

    sign(factories.user("ada", "approver"), proposal)
    workers.drain()
    for one in alerts:
        monitor.send(alert(end=5, **one))
    press("Resolve", "link")
    page.get_by_label("Why is it over?").fill("The restart freed the pool.")
    press("Resolve")
    expect(page.locator('.standing [data-state="resolved"]')).to_be_visible()
    workers.drain()
    assert channels.heard("ann")[-1] == "Resolved"

    press("Add a follow-up", "link")
    page.get_by_label("What is to be done?").fill("Alert on the pool before it is full.")
    press("Add follow-up")
    expect(page.get_by_role("button", name="Mark done")).to_be_visible()
    look("incident-resolved")
    press("Write the postmortem", "link")
    look("postmortem-edit")
    press("Save")
    expect(page.locator("article")).to_contain_text("Alert on the pool before it is full. (ann)")
    look("postmortem")
    for name in ("handover", "followups", "report"):
        page.goto(f"/{name}/")
        look(name)
