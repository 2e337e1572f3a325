"""The OpenAPI document tells the truth."""

import copy
import re
from importlib.metadata import version

import jsonschema
import pytest
from django.urls import resolve
from drf_spectacular.drainage import GENERATOR_STATS
from playwright.sync_api import expect

from accounts import tokens
from core.web import openapi
from incidents.models import MAX_TITLE
from tests import test_routes
from tests.support import factories
from tests.support.browser import DESKTOP, PHONE, Visitor, chromium
from tests.support.target import RATIONALE

scene = test_routes.scene
OTHER_PROTOCOLS = ("/api/v1/mcp/", "/api/v1/a2a/")
IDS = """
    add_note approve_proposal break_glass call_tool change_incident confirm_proposal draft_postmortem
    export_audit_entries freeze_writes get_conversation get_incident get_proposal get_runbook get_service
    get_signed_receipt get_this_document get_timeline lift_freeze list_alerts list_audit_entries list_changes
    list_conversations list_freezes list_incidents list_notes list_proposals list_runbooks list_services
    open_incident post_alertmanager_alerts post_generic_alerts post_grafana_alerts post_pagerduty_alerts
    propose_action propose_afresh record_change reject_proposal retry_the_last_turn review_break_glass
    send_message settle_proposal start_conversation stop_the_agent withdraw_proposal
"""


@pytest.fixture(scope="module")
def check():
    """Fails unless a response is as documented, with no field left unmentioned."""
    whole = copy.deepcopy(openapi.document())
    for shape in whole["components"]["schemas"].values():
        shape["additionalProperties"] = False
    operations = {one["operationId"]: one for path in whole["paths"].values() for one in path.values()}
    assert len(operations) == sum(map(len, whole["paths"].values()))

    def check(response):
        request = response.wsgi_request
        path = re.sub(r"<(?:\w+:)?(\w+?)_?>", r"{\1}", resolve(request.path_info).route).replace(
            "{pk}", "{id}"
        )
        operation = whole["paths"][f"/{path}"][request.method.lower()]
        content = operation["responses"][str(response.status_code)]["content"]
        if schema := content[response["Content-Type"].partition(";")[0]].get("schema"):
            jsonschema.Draft202012Validator(schema | {"components": whole["components"]}).validate(
                response.json()
            )
            return response.json()
        return None

    return check


def test_every_route_is_described_and_answers_as_described(scene, check):
    for method, path, who, body in test_routes.requests():
        if path.startswith("/api/v1/") and not path.startswith(OTHER_PROTOCOLS):
            check(scene.visit(min(who), method, path, body)[0])


def test_so_does_all_that_a_signed_restart_leaves_behind(engineer, approver, admin, target, workers, check):
    erin, ada, root = map(factories.api, (engineer, approver, admin))
    monitor = factories.api(factories.user("monitor", "sender"))
    factories.runbook()
    check(monitor.post("/api/v1/alerts/generic/", {"title": "Down", "service": "inventory"}))
    chat = f"/api/v1/conversations/{check(erin.post('/api/v1/conversations/'))['id']}/"
    check(erin.post(f"{chat}messages/", {"text": "Restart inventory"}))
    workers.drain()
    [proposal] = check(ada.get("/api/v1/proposals/?status=pending"))["results"]
    check(monitor.post("/api/v1/changes/", {"service": "inventory"}))
    url = f"/api/v1/proposals/{proposal['id']}/"
    assert check(ada.get(url))["briefing"]["news"]
    check(ada.post(f"{url}approve/", {"rationale": RATIONALE, "digest": proposal["digest"]}))
    workers.drain()
    assert check(ada.get(url))["status"] == "succeeded"
    assert {message["role"] for message in check(erin.get(chat))["messages"]} == {"user", "agent"}
    for path in ("incidents/INC-001/alerts/", "incidents/INC-001/timeline/", "changes/", "runbooks/?q=logs"):
        assert check(root.get(f"/api/v1/{path}"))["results"]


def test_a_session_and_a_token_get_the_same_document_with_the_ids_of_0_1(engineer):
    whole = factories.browser(engineer).get("/docs/api/openapi.json").json()
    assert whole == factories.api(engineer).get("/api/v1/openapi.json").json()
    assert (whole["openapi"], whole["info"]["version"]) == ("3.1.0", version("seconder"))
    assert {one["operationId"] for path in whole["paths"].values() for one in path.values()} >= set(
        IDS.split()
    )


def test_the_generator_understands_every_route():
    openapi.document.__wrapped__()
    assert not GENERATOR_STATS


@pytest.mark.system
@pytest.mark.usefixtures("transactional_db")
def test_the_reference_shows_every_operation_and_can_try_one(live_server, engineer):
    token, session = tokens.issue(engineer, actor="test"), factories.browser(engineer).session.session_key
    with chromium() as browser:
        visitor, asked = Visitor(browser, live_server.url), []
        visitor.context.add_cookies([{"name": "seconder_session", "value": session, "url": live_server.url}])
        page = visitor.page
        page.on("request", lambda request: asked.append(request.url))
        page.goto("/docs/api/")
        expect(page.locator(".opblock")).to_have_count(sum(map(len, openapi.document()["paths"].values())))

        page.get_by_role("button", name="Authorize", exact=True).click()
        page.locator(".modal-ux input").fill(token)
        page.get_by_role("button", name="Apply credentials").click()
        page.locator(".modal-ux").get_by_text("Close").click()
        page.get_by_text("Open an incident").click()
        expect(page.locator(".opblock.is-open")).to_contain_text(f"[1, {MAX_TITLE}] characters")
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text("INC-001")
        for viewport, scheme in [(PHONE, "dark"), (DESKTOP, "light")]:
            page.set_viewport_size(viewport)
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert visitor.errors == []
    assert all(url.startswith((live_server.url, "data:", "blob:")) for url in asked)
