import re

from django.utils.html import strip_tags

from agent.governor import controls
from agent.models import ToolState
from audit.models import Entry
from tests.support import factories
from tests.support.target import propose_restart
from tests.support.tools import read

SOURCE = '@tool(side_effect="read", owner="<b>shop</b>")\ndef source(n: int = {}): raise ConnectionError'


def test_it_shows_manifest_pin_breaker_and_use(tool_folder, admin, engineer, settings):
    settings.AGENT_CIRCUIT_BREAKER_ENABLED, settings.AGENT_CIRCUIT_FAILURE_THRESHOLD = True, 2
    controls.pin(tool_folder.python(SOURCE.format(1))["source"], actor="root")
    for _ in range(3):
        read(engineer, "source")
    tool_folder.python(SOURCE.format(2))
    page = factories.browser(admin).get("/tools/").text
    row = strip_tags(re.search(r'(?s)<li id="source">.*?</li>', page)[0])
    for words in ("&lt;b&gt;shop", "changed since pinned", "breaker open", "3 calls, 2 failed, 1 refused"):
        assert words in row


def test_a_proposal_by_hand_counts_as_use(admin, engineer, target):
    propose_restart(engineer)
    assert ">1 proposal<" in factories.browser(admin).get("/tools/").text


def test_the_switch_is_audited_once_for_each_change(admin, engineer):
    browser = factories.browser(admin)
    for verb, code in (("off", "tool_disabled"), ("off", "tool_disabled"), ("on", "")):
        assert browser.post(f"/tools/list_services/{verb}/").status_code == 302
        assert read(engineer, "list_services").code == code
    entries = Entry.objects.filter(target="list_services", actor="root").order_by("seq")
    assert [entry.event for entry in entries] == ["tool.disabled", "tool.enabled"]
    assert browser.post("/tools/absent/off/").status_code == 404
    assert browser.get("/tools/list_services/off/").status_code == 405


def test_it_is_for_admins_alone(engineer):
    browser = factories.browser(engineer)
    assert [browser.get("/tools/").status_code, browser.post("/tools/list_services/off/").status_code] == [
        403,
        403,
    ]
    assert not ToolState.objects.exists()
    assert 'href="/tools/"' not in browser.get("/").text


def test_it_warns_of_the_proposals_that_switching_off_would_end(admin, engineer, target):
    browser = factories.browser(admin)
    assert "Switching it off ends" not in browser.get("/tools/").text
    propose_restart(engineer)
    row = re.search(r'(?s)<li id="restart_service">.*?</li>', browser.get("/tools/").text)[0]
    assert "Switching it off ends 1 waiting proposal." in strip_tags(row)
