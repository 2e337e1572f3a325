"""Two real web processes on one database, a real provider, and Chromium."""

import re
import subprocess
from contextlib import ExitStack, suppress

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browser import Visitor, chromium
from tests.support.programs import eventually, free_port
from tests.support.stack import PASSWORD, SECONDER, START_WITHIN_S, Stack

pytestmark = pytest.mark.system

PUBLIC = "https://seconder.example.com"  # only ever named in headers, as a proxy would


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/healthz", trust_env=False).is_success


@pytest.fixture(scope="module")
def site(tmp_path_factory, issuer):
    """`url` is reached directly and has a working provider. `proxied` is set up for a TLS proxy."""
    stack = Stack(
        tmp_path_factory.mktemp("site"),
        SECONDER_OIDC_ISSUER=issuer,
        SECONDER_OIDC_CLIENT_ID="seconder",
        SECONDER_OIDC_CLIENT_SECRET="s3cret",
        SECONDER_OIDC_NAME="Example ID",
        SECONDER_OIDC_ROLES="sre=engineer,leads=approver",
        SECONDER_OIDC_TEAMS="pay=payments",
    )
    stack.add_user("root", "admin")
    stack.proxied = f"http://127.0.0.1:{free_port()}"
    with ExitStack() as running:
        for url, public in [(stack.url, stack.url), (stack.proxied, PUBLIC)]:
            command = [*SECONDER, "web", "--port", url.rpartition(":")[2]]
            process = subprocess.Popen(command, env=stack.env | {"SECONDER_URL": public}, cwd=stack.scratch)
            running.enter_context(process)
            running.callback(process.terminate)
        eventually(lambda: answers(stack.url) and answers(stack.proxied), "start-up", START_WITHIN_S)
        yield stack


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


def test_processes_count_together_and_a_proxy_tells_its_clients_apart(site):
    def attempt(url, forwarded_for, password="wrong"):
        csrf = "c" * 32
        headers = {"X-Forwarded-For": forwarded_for, "Cookie": f"seconder_csrf={csrf}"}
        if url == site.proxied:
            headers |= {"Host": "seconder.example.com", "Origin": PUBLIC, "X-Forwarded-Proto": "https"}
        form = {"username": "root", "password": password, "csrfmiddlewaretoken": csrf}
        return httpx.post(f"{url}/admin/login/", data=form, headers=headers, trust_env=False, timeout=60)

    # The proxy adds the last address. The client wrote those before it.
    urls = [site.url, site.proxied] * 4
    statuses = [attempt(url, f"198.51.100.{n}, 192.0.2.1").status_code for n, url in enumerate(urls)]
    assert statuses == [200] * 5 + [429] * 3
    owner = attempt(site.proxied, "192.0.2.2", PASSWORD)
    assert owner.status_code == 302
    assert ["Secure" in cookie for cookie in owner.headers.get_list("Set-Cookie")] == [True] * 3


def test_someone_signs_in_through_the_provider_and_is_then_disabled_with_a_page_open(site, browser, issuer):
    claims = {"preferred_username": "sam", "groups": ["sre", "pay"]}
    httpx.put(f"{issuer}/users/s-9", json=claims, trust_env=False).raise_for_status()
    sam = Visitor(browser, site.url)
    page = sam.page
    page.goto("/incidents/?status=open")
    sam.survey("sign-in")
    page.get_by_role("link", name="Continue with Example ID").click()
    page.get_by_label("Subject").fill("s-9")
    page.keyboard.press("Enter")
    expect(page.get_by_text("You will be sam (engineer)")).to_be_visible()
    sam.survey("first-time")
    with page.expect_response(re.compile("/live/")):
        page.get_by_role("button", name="Create my account").click()
    expect(page).to_have_url(f"{site.url}/incidents/?status=open")

    root = Visitor(browser, site.url).sign_in("root", PASSWORD)
    root.goto("/admin/accounts/user/")
    root.get_by_role("link", name="sam").click()
    root.get_by_label("Active").uncheck()
    root.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#trouble")).to_contain_text("You are signed out")


def test_a_stale_form_a_freezes_banner_and_the_audit_rows(site, browser):
    site.add_user("lee", "engineer")
    root = Visitor(browser, site.url)
    page = root.sign_in("root", PASSWORD, at="/approvals/freezes/")
    page.get_by_label("Reason").fill("Moving the database. Call +44 20 7946 0958 first.")
    page.get_by_role("button", name="Freeze writes").click()
    expect(page.locator("#standing")).to_contain_text("Call +44 20 7946 0958 first.")

    page.goto("/admin/accounts/user/")
    page.get_by_role("link", name="lee").click()
    page.get_by_label("Approver").check()
    site.run("disable", "lee", check=True)
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Active: now unticked.")).to_be_visible()
    expect(page.get_by_label("Active")).not_to_be_checked()
    expect(page.get_by_label("Approver")).to_be_checked()
    root.survey("stale-person")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("row", name="lee")).to_contain_text("disabled")

    page.goto("/audit/?q=lee")
    expect(page.locator(".entries .gist")).to_have_text(["added role approver", "disabled"])
    root.survey("audit-people")
    site.run("freeze", "--lift", check=True)


def test_a_token_is_made_used_and_revoked_on_the_page(site, browser):
    root = Visitor(browser, site.url)
    page = root.sign_in("root", PASSWORD, at="/account/")
    page.get_by_label("Label").fill("nightly report")
    page.get_by_label("Days until it expires").fill("3")
    page.get_by_role("button", name="Make token").click()
    headers = {"Authorization": f"Bearer {page.get_by_label('New token').input_value()}"}
    root.survey("new-token")
    assert httpx.get(f"{site.url}/api/v1/services/", headers=headers, trust_env=False).status_code == 200
    page.goto("/")
    root.survey("token-warning")
    page.get_by_role("link", name="Replace it").click()
    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("Revoked token")).to_be_visible()
    assert httpx.get(f"{site.url}/api/v1/services/", headers=headers, trust_env=False).status_code == 401


def test_a_token_of_90_days_is_not_said_to_last_two_months(site, browser):
    site.add_user("tess", "engineer")
    page = Visitor(browser, site.url).sign_in("tess", PASSWORD, at="/account/")
    page.get_by_label("Label").fill("quarterly")
    page.get_by_role("button", name="Make token").click()
    expect(page.get_by_role("listitem").filter(has_text="quarterly")).to_contain_text("expires in 89 days")


def test_the_admins_pages_work_under_the_content_security_policy(site, browser):
    root = Visitor(browser, site.url)
    page = root.sign_in("root", PASSWORD)
    page.goto("/admin/accounts/team/add/")
    page.get_by_label("Name").fill("storage")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("was added successfully")).to_be_visible()
    page.goto("/admin/accounts/user/add/")
    page.get_by_label("Username").fill("kim")
    page.get_by_label("Disabled").check()
    expect(page.get_by_label("Password confirmation")).to_be_hidden()
    page.get_by_label("storage").check()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("was added successfully")).to_be_visible()
    expect(page.get_by_label("storage")).to_be_checked()
    root.survey("admin-person")
    [(number,)] = site.sql("SELECT id FROM accounts_user WHERE username = 'kim'")
    for path in ["", "user/", "team/", f"user/{number}/password/", f"user/{number}/history/"]:
        assert page.goto(f"/admin/accounts/{path}").ok
    page.get_by_role("link", name="People").first.click()
    expect(page.get_by_role("row", name="kim")).to_contain_text("storage")
    root.survey("admin-people")
