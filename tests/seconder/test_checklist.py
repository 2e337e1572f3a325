"""A new installation's checklist."""

import pytest
from django.core.management import call_command
from django.utils import timezone

from accounts import actions
from incidents.alerts import health_checks
from seconder import checklist
from tests.support import factories
from tests.support.http import Reply, Server
from tests.support.target import propose_restart


@pytest.fixture
def first(db):
    """The one person whom the first run makes."""
    return factories.browser(factories.user("admin", "admin", "engineer", "approver"))


@pytest.fixture
def hook(settings):
    with Server() as server:
        settings.NOTIFY_URLS = server.on("/hook", Reply(200)).replace("http", "json")
        yield server


def done():
    return [step.name for step in checklist.current().steps if step.done]


def test_only_admins_see_it_until_one_dismisses_it(first, engineer):
    assert "Set up Seconder" in first.get("/").text
    assert "Set up Seconder" not in factories.browser(engineer).get("/").text
    for _ in range(2):
        assert "Set up Seconder" not in first.post("/setup/", {"do": "dismiss"}, follow=True).text
    assert factories.events("setup") == ["setup.dismissed"]
    assert "Load services" in first.get("/setup/").text
    assert first.post("/setup/", {"do": "nothing"}).status_code == 400


def test_a_failing_health_check_is_no_connected_monitor(target):
    health_checks.fire(target.service, since=timezone.now(), detail="Connection refused")
    assert target.service.incidents.exists()
    assert "alerts" not in done()
    factories.api(factories.user("monitor", "sender")).post("/api/v1/alerts/generic/", {"title": "Slow"})
    assert "alerts" in done()


def test_an_approver_counts_only_as_a_second_person(first):
    factories.user("monitoring", "sender")
    actions.system_user(None)
    assert done() == []
    ada = factories.user("ada", "approver")
    assert done() == ["approver"]
    actions.set_active(ada, False, actor="test")
    assert done() == []


def test_a_model_is_ticked_once_it_has_answered(first, chat, model, server, settings):
    first.post("/setup/", {"do": "keep-built-in"})
    assert "<code>openai:scripted</code>, which has not answered" in first.get("/setup/").text
    working, settings.AGENT_MODEL_URL = (
        settings.AGENT_MODEL_URL,
        server.on("/v1/chat/completions", Reply(401)).removesuffix("/chat/completions"),
    )
    chat.say("Which services are down?")
    assert "model" not in done()
    settings.AGENT_MODEL_URL = working
    model.will("Hello.")
    chat.say("Hello?")
    assert "model" in done()
    settings.AGENT_MODEL = "openai:another"
    assert "model" not in done()


def test_a_test_from_the_command_line_counts(db, hook):
    call_command("notify", "test")
    assert done() == ["notification"]


def test_a_real_notification_counts(hook, engineer, target, workers):
    propose_restart(engineer)
    assert "notification" not in done()
    workers.drain()
    assert "notification" in done()


def test_a_test_that_fails_says_why_and_ticks_nothing(first, hook, settings, tmp_path):
    def send(name):
        return first.post("/setup/", {"do": "test", "channel": name}, follow=True)

    settings.NOTIFY_URLS = hook.on("/secret-path", Reply(403)).replace("http", "json")
    page = send("default-1").text
    assert "The test was not sent." in page
    assert "secret-path" not in page
    assert send("other").status_code == 404
    settings.NOTIFY_FILE = str(tmp_path / "missing.yaml")
    assert "missing.yaml" in first.get("/setup/").text
    assert done() == []
