import html
import re

import pytest

from approvals import hooks
from approvals.models import Proposal
from tests.approvals.entry_points import page_of
from tests.support import factories
from tests.support.target import Shop


@pytest.fixture
def get(engineer):
    return lambda url: html.unescape(factories.browser(engineer).get(url).text)


def options(page, name):
    """A list's values, and the one that is chosen."""
    select = re.search(rf'<select name="{name}".*?</select>', page, re.S)[0]
    return re.findall(r'value="([^"]*)"', select), re.findall(r'value="([^"]*)" selected', select)


@pytest.mark.parametrize("url", ["/services/shop/", "/incidents/INC-001/"])
def test_a_page_lists_the_actions_that_apply(shop, get, approver, url):
    factories.incident(shop.service)
    assert re.findall(r'\?name=shop">Propose ([a-z ]+)', get(url)) == ["a restart", "a rollback", "scaling"]
    assert "Propose" not in factories.browser(approver).get(url).text.replace("Proposed", "")


def test_services_versions_and_counts_are_lists_with_their_defaults(shop, tmp_path, get):
    shop.deploy("v3").deploy("v2", kind="rollback").deploy("2", kind="scale")
    Shop(tmp_path, "store").create()
    factories.service("bare")
    assert options(get("/approvals/new/rollback_service/"), "name") == (["shop", "store"], [])
    assert options(get("/approvals/new/rollback_service/?name=shop"), "version") == (["v1", "v3"], ["v1"])
    assert options(get("/approvals/new/scale_service/?name=shop"), "replicas")[1] == ["4"]
    assert "No earlier version of store" in get("/approvals/new/rollback_service/?name=store")


def test_a_tools_choices_are_a_list_and_its_defaults_are_shown(shop, tool_folder, get):
    arguments = {
        "service": "string",
        "pool": {"enum": ["a", "b"], "default": "b"},
        "size": {"type": "integer", "default": 7},
    }
    tool_folder.load(
        {"grow.tool.yaml": {"description": "Grows.", "command": ["true"], "arguments": arguments}}
    )
    page = get(re.search(r'href="([^"]+)">Propose grow', get("/services/shop/"))[1])
    assert (options(page, "pool"), options(page, "service")[1]) == ((["a", "b"], ["b"]), ["shop"])
    assert 'name="size" value="7"' in page


@pytest.mark.parametrize("query", ["", "?steps=[", "?steps=1"])
def test_the_form_of_a_plan_needs_its_steps(get, query):
    assert "A plan is proposed from" in get(f"/approvals/new/run_plan/{query}")


def test_what_is_known_against_it_comes_first_however_it_is_asked_for(
    shop, engineer, approver, get, monkeypatch
):
    against = "A restart would not undo the deploy."
    monkeypatch.setattr(hooks, "cautions", lambda *_: [against])
    url = "/approvals/new/restart_service/?name=shop"
    assert get(url).index(against) < get(url).index('name="reason"')
    factories.browser(engineer).post(url, {"name": "shop", "reason": "It may help."})
    page = page_of(approver, Proposal.objects.get())
    assert page.index(against) < page.index("It may help.") < page.index("Sign:")
    asked = {"action": "restart_service", "arguments": {"name": "shop"}}
    assert factories.api(engineer).post("/api/v1/proposals/", asked).json()["cautions"] == [against]
    assert against in factories.api(engineer).post("/api/v1/tools/check_action/", asked).text
