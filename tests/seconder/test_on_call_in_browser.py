"""A new installation and a night on call, in Chromium. The server and the workers run in this process."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection
from django.utils import timezone
from playwright.sync_api import expect

from accounts import tokens
from accounts.actions import add_user
from core.web import live
from incidents import actions, health
from incidents.changes.models import Change
from incidents.models import Service
from incidents.notes.actions import add_note
from incidents.oncall.models import Shift
from integrations.health import Health
from tests.support import factories, monitoring
from tests.support.alerts import Monitor, alert
from tests.support.browser import DESKTOP, PHONE
from tests.support.http import Reply, Server
from tests.support.models import Say
from tests.support.programs import need
from tests.support.target import Target, propose_restart, sign

pytestmark = pytest.mark.system

HTML = '"><img src=x onerror="alert(1)"><script>alert(2)</script>'
LONG = HTML + "W" * (5000 - len(HTML))


def aside(function):
    """In another thread, since Playwright has this one's event loop."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(function).result()
        thread.submit(lambda: connection.close())


def test_a_new_installation_is_set_up_by_doing_what_its_checklist_says(visit, settings, tmp_path):
    admin = visit(factories.user("admin", "admin", "engineer", "approver"))
    page = admin.page
    expect(page.locator(".setup")).to_contain_text("0 of 5 done")
    admin.inspect("home-new")
    page.get_by_role("link", name="Next: load services").click()
    admin.inspect("setup")

    (tmp_path / "services.yaml").write_text(page.locator("#services-no pre").first.inner_text())
    call_command("load", "services", str(tmp_path / "services.yaml"))
    expect(page.locator("h1")).to_contain_text("1 of 5 done")

    curl = page.locator("#alerts-no pre").inner_text().split("\n", 2)[2]
    token = tokens.issue(factories.user("monitoring", "sender"), actor="test")
    env = {"TOKEN": token, "PATH": need("curl").rpartition("/")[0]}
    subprocess.run(curl, shell=True, env=env, check=True, capture_output=True)
    expect(page.locator("h1")).to_contain_text("2 of 5 done")

    add_user("ada", password=factories.PASSWORD, roles=["approver"], actor="test")
    expect(page.locator("h1")).to_contain_text("3 of 5 done")
    with Server() as hook:
        settings.NOTIFY_URLS = hook.on("/hook", Reply(200)).replace("http", "json")
        page.get_by_role("button", name="Keep the built-in investigator").click()
        page.get_by_role("button", name="Send a test to default-1").click()
        expect(page.get_by_text("Seconder is set up.")).to_be_visible()
        assert [request.json["title"] for request in hook.requests] == ["Test from Seconder"]
    page.get_by_role("link", name="Go to the first page").click()
    expect(page.get_by_role("link", name="A test alert")).to_be_visible()
    expect(page.locator(".setup")).to_have_count(0)


def test_the_first_page_follows_the_night_and_keeps_the_keyboards_place(visit, engineer, approver, target):
    factories.service("web", depends_on=[target.service])
    Service.objects.update(status="operational")
    desk, phone = visit(engineer), visit(approver, look="-phone-dark")
    page = desk.page
    expect(page.locator("h1")).to_have_text("All services are operational")
    page.get_by_label("Message").fill("half a thought")
    page.locator("#map-any-web").focus()
    page.keyboard.press("Tab")

    health.refresh(Service.objects.get(name="inventory"))
    actions.open_incident(user=engineer, title="Lookups fail", severity="SEV1", service="inventory")
    propose_restart(engineer)
    expect(page.locator("h1")).to_have_text("inventory is down")
    expect(page.locator("#count-SEV1")).to_contain_text("1")
    expect(page.get_by_role("link", name="Restart inventory")).to_be_visible()
    expect(page.get_by_role("button", name="Investigate INC-001")).to_be_visible()
    expect(page.get_by_role("link", name="inventory: down, 1 open incident")).to_be_focused()
    expect(page.get_by_label("Message")).to_have_value("half a thought")
    desk.inspect("home")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("/services/inventory/$"))
    desk.inspect("service")

    expect(phone.page.get_by_role("link", name="Review #")).to_be_in_viewport()
    Service.objects.bulk_create(Service(name=f"more-{number}") for number in range(30))
    live.announce("services")
    expect(phone.page.get_by_text("24 of 32 services")).to_be_visible()
    expect(phone.page.get_by_role("link", name="inventory: down")).to_have_count(1)
    phone.inspect("home-phone-dark")


def test_an_incident_has_its_findings_charts_timeline_and_chat(
    visit, engineer, approver, workers, settings, tmp_path, monkeypatch
):
    now = timezone.now()
    target = Target(tmp_path, metrics={"errors": "errors"}).create()
    target.log.write_text(f"{now:%FT%TZ} ERROR connection pool exhausted\n" * 20)
    history = {"errors": {now - timedelta(minutes=ago): 40 * (ago < 5) for ago in range(20, 0, -1)}}
    settings.AGENT_AUTO_INVESTIGATE = True
    with monitoring.prometheus(tmp_path, {}, history) as url:
        monkeypatch.setenv("PROMETHEUS_URL", url)
        actions.open_incident(user=engineer, title="Lookups fail", severity="SEV1", service="inventory")
        aside(workers.drain)
        desk = visit(engineer, "/incidents/INC-001/")
        page, chat = desk.page, desk.page.locator("#chat")
        expect(page.locator("#metrics .line")).to_have_count(1, timeout=50_000)  # before it would ask again
    expect(page.locator(".findings")).to_contain_text("Likely cause: inventory")
    page.get_by_label("Note").fill("half a note")

    with page.expect_response("**/send/"):
        chat.get_by_role("button", name="Summarize the logs of inventory").click()
    aside(workers.drain)
    expect(chat.locator(".reply")).to_contain_text("pool exhausted")
    desk.inspect("incident")

    proposal = target.service.proposals.get()
    phone = visit(approver, "/incidents/INC-001/", "-phone-dark")
    phone.inspect("incident-phone-dark")
    phone.page.get_by_role("link", name=f"#{proposal.pk} waits for a signature Review").click()
    expect(phone.page.get_by_label("Your rationale")).to_be_visible()

    page.get_by_label("Message").fill("half a thought")
    page.get_by_text("What it said").first.click()
    sign(approver, proposal)
    aside(workers.drain)
    expect(chat.locator(".reply").last).to_contain_text("inventory is operational")
    expect(chat.locator(".provenance").last).to_be_in_viewport()
    expect(page.get_by_role("img", name="inventory: down, then restarting, then operational")).to_be_visible()
    expect(page.locator(".timeline")).to_contain_text(f"Signed {proposal}")
    expect(page.locator("#metrics .line")).to_have_count(1)  # not asked for again: Prometheus has gone
    expect(page.locator(".timeline details[open]")).to_have_count(1)
    expect(page.get_by_label("Note")).to_have_value("half a note")
    expect(page.get_by_label("Message")).to_have_value("half a thought")


def test_long_text_and_html_break_no_page(visit, workers, model, tmp_path):
    person, now = factories.user("w" * 150, "engineer", "admin"), timezone.now()
    name, short = "w" * 100, LONG[:100]
    target = Target(tmp_path, name, description=LONG, owner=short, runbook="long").create()
    target.log.write_text(f"{now:%FT%TZ} ERROR {LONG}\n")
    target.service.depends_on.set(
        factories.service(f"{name[2:]}-{n}", depends_on=[target.service]) for n in range(4)
    )
    health.note(target.service, Health("degraded", LONG))
    factories.runbook("long", title=LONG[:300], body="".join(f"## {n}{LONG}\n\n{LONG}\n\n" for n in range(3)))
    Change.objects.create(
        service=target.service, kind="deploy", version=short, author=short, summary=LONG, time=now
    )
    Shift.objects.create(
        person=short, role=short, contact=LONG[:200], starts_at=now, ends_at=now + timedelta(days=1)
    )
    Monitor().send(
        alert(LONG, service=name, notes={"summary": LONG, "description": LONG}, pod=LONG, **{short: LONG})
    )
    add_note(target.service.incidents.get(), user=person, text=LONG[:4000])
    propose_restart(person, name)
    reads = {
        "list_skills": {},
        "load_skill": {"name": "triage"},
        "recall_incident_context": {"incident_id": "INC-001"},
        "rank_causes": {"incident_id": "INC-001"},
        "get_incident": {"incident_id": "INC-001"},
        "get_service_status": {"name": name},
        "list_services": {},
        "list_changes": {},
        "get_oncall_schedule": {},
        "summarize_service_logs": {"service": name},
        "search_runbooks": {"query": "img"},
        "check_action": {"action": "restart_service", "arguments": {"name": name}},
    }
    model.will(Say(calls=list(reads.items())), f"{LONG}\n\n| a | b |\n|---|---|\n| {short} | {short} |")
    factories.browser(person).post("/chat/", {"incident": "INC-001", "text": LONG})
    aside(workers.drain)

    visitor = visit(person, "/incidents/INC-001/", "-phone-dark")
    page = visitor.page
    chat = page.get_by_role("link", name="Full page").get_attribute("href")
    lists = ["/", "/incidents/", "/services/", "/chat/", "/runbooks/?q=img"]
    for path in [*lists, "/incidents/INC-001/", f"/services/{name}/", "/runbooks/long/", chat]:
        page.goto(path)
        expect(page.locator("main")).to_contain_text(HTML)
        expect(page.locator("main img, main script")).to_have_count(0)
        page.evaluate("document.querySelectorAll('main details.call').forEach(card => card.open = true)")
        for size in (DESKTOP, PHONE):
            page.set_viewport_size(size)
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
    visitor.inspect("every-card-phone-dark")
    expect(page.locator('.call [data-state="succeeded"]')).to_have_count(len(reads))
    expect(page.locator(".call", has_text="List skills").locator("dt").first).to_have_text("remediation")
    expect(page.locator(".call", has_text="Load skill").locator(".prose li").first).to_be_visible()
    expect(page.locator(".call", has_text="Recall incident").locator(".written")).to_have_text(LONG[:4000])

    page.goto("/incidents/new/")
    page.get_by_label("Title").evaluate("(box, text) => box.value = text", LONG)  # past its maxlength
    page.get_by_role("button", name="Open incident").click()
    expect(page.locator("form.card")).to_contain_text("at most 300 characters")
    expect(page.get_by_label("Title")).to_have_value(LONG)
