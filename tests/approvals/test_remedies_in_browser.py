"""From a bad deploy to a signed rollback that helped, in Chromium and through real workers."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import Visitor, chromium
from tests.support.stack import PASSWORD, Stack
from tests.support.target import RATIONALE, Shop

pytestmark = pytest.mark.system

RUNBOOK = """# Drain the shop

```yaml seconder-plan
- {action: scale_service, arguments: {name: shop, replicas: 0}}
- {action: restart_service, arguments: {name: shop}}
- {action: scale_service, arguments: {name: shop, replicas: 3}}
```
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("remedies")
    with chromium() as browser, Stack(folder, SECONDER_HEALTH_INTERVAL_S="0.5") as stack:
        stack.shop = Shop(folder)
        waits = 'until test -e "$0.go"; do sleep 0.1; done; touch "$0"'
        stack.shop.entry["restart"]["command"] = ["sh", "-c", waits, str(stack.shop.healthy)]
        (folder / "drain.md").write_text(RUNBOOK)
        stack.run("load", "runbooks", "drain.md", check=True)
        stack.load_services({"name": "shop", **stack.shop.entry})
        stack.add_user("erin", "engineer")
        stack.add_user("ada", "approver")
        stack.start()
        stack.erin, stack.ada = Visitor(browser, stack.url), Visitor(browser, stack.url)
        stack.erin.sign_in("erin", PASSWORD)
        stack.ada.sign_in("ada", PASSWORD)
        yield stack


def sign(site, name):
    """Sends the form that erin has open, and has ada sign."""
    site.erin.page.get_by_role("button", name="Propose", exact=True).click()
    expect(site.erin.page.get_by_text("Waiting for a signature")).to_be_visible()
    page = site.ada.page
    page.goto(site.erin.page.url)
    site.ada.survey(name)
    page.get_by_label("Your rationale").fill(RATIONALE)
    page.get_by_role("button", name="Sign:").click()
    return page


def test_from_a_bad_deploy_to_a_rollback_that_helped(site):
    api, page = site.api("erin"), site.erin.page
    for version in ("v1", "v2"):
        api.post("changes/", json={"service": "shop", "version": version, "author": "mia"}).raise_for_status()
    api.post(
        "incidents/", json={"title": "Orders fail", "severity": "SEV2", "service": "shop"}
    ).raise_for_status()
    page.goto("/incidents/INC-001/")
    site.erin.survey("remedies-incident")
    page.locator(".remedies").get_by_role("link", name="Propose a rollback").click()
    expect(page.get_by_label("Version")).to_have_value("v1")
    page.get_by_label("Reason").fill("It went down with v2.")
    site.erin.survey("remedies-form")
    signed = sign(site, "remedies-pending")
    expect(signed.get_by_text("Watching whether it helps")).to_be_visible()
    expect(signed.locator("header [data-state=helped]")).to_be_visible()
    expect(signed.get_by_role("img", name="shop: down before, operational after")).to_be_visible()
    site.ada.survey("remedies-helped")
    page.goto("/incidents/INC-001/")
    expect(page.locator(".timeline")).to_contain_text("Rollback of shop v1")
    assert site.shop.ran == ["v1"]


def test_a_runbooks_plan_is_followed_live_and_stopped(site):
    site.erin.page.goto("/runbooks/drain/")
    site.erin.survey("remedies-runbook")
    site.erin.page.get_by_role("link", name="Propose these steps").click()
    site.erin.survey("remedies-plan-form")
    page = sign(site, "remedies-plan")
    steps = page.locator(".plan > li > div > .badge")
    expect(steps).to_have_text(["succeeded", "running", "pending"])
    site.ada.survey("remedies-plan-running")
    page.get_by_role("button", name="Stop").click()
    expect(steps).to_have_text(["succeeded", "running", "skipped"])
    site.shop.healthy.with_suffix(".healthy.go").touch()
    expect(steps).to_have_text(["succeeded", "succeeded", "skipped"])
    assert site.shop.ran[-1] == "0"
