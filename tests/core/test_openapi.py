"""The OpenAPI document tells the truth."""

import re

import jsonschema
import pytest
from django.urls import resolve

from core.openapi import document
from core.openapi.routes import routes_of
from tests import test_routes
from tests.support import factories
from tests.support.target import RATIONALE

scene = test_routes.scene
OTHER_PROTOCOLS = ("/api/v1/mcp/", "/api/v1/a2a/")


@pytest.fixture(scope="module")
def check():
    """Fails unless a response is as documented, with no field left unmentioned."""
    whole = document.build()
    for shape in whole["components"]["schemas"].values():
        shape["additionalProperties"] = False
    operations = {one["operationId"]: one for path in whole["paths"].values() for one in path.values()}
    assert len(operations) == sum(map(len, whole["paths"].values()))

    def check(response):
        request = response.wsgi_request
        match = resolve(request.path_info)
        name = routes_of(match.func)[request.method].name.replace("source", match.kwargs.get("source", ""))
        content = operations[name]["responses"][str(response.status_code)]["content"]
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


def test_the_reference_shows_every_operation_and_each_link_leads_somewhere(engineer):
    browser = factories.browser(engineer)
    page, whole = browser.get("/docs/api/").text, browser.get("/docs/api/openapi.json").json()
    assert whole == factories.api(engineer).get("/api/v1/openapi.json").json()
    ids = set(re.findall(r' id="([^"]+)"', page))
    assert {one["operationId"] for path in whole["paths"].values() for one in path.values()} <= ids
    assert set(re.findall(r'href="#([^"]+)"', page)) <= ids
    assert "at most 20,000 characters" in page
