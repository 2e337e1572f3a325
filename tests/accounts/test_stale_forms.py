"""Forms that were opened before their record changed, and buttons that are pressed twice."""

import re

import pytest

from accounts import actions
from accounts.models import Team, Token, User
from agent.models import ToolState
from tests.support import factories


@pytest.fixture
def site(admin):
    return factories.browser(admin)


def hidden(page, name):
    return {name: re.search(rf'name="{name}" value="([^"]*)"', page.text)[1]}


def ticked(page):
    boxes = re.findall(r'<input type="checkbox" name="(\w+)"(?: value="(\d+)")?[^>]* checked', page.text)
    return {name: value or "on" for name, value in boxes}


def test_a_form_opened_before_a_person_was_disabled_does_not_enable_them(site, engineer):
    path = f"/admin/accounts/user/{engineer.pk}/change/"
    opened = site.get(path)
    actions.set_active(engineer, False, actor="test")
    engineer.teams.add(factories.team("<payments>"))

    again = site.post(path, hidden(opened, "opened") | ticked(opened) | {"is_approver": "on"})
    assert "Active: now unticked. Teams: now &#x27;&lt;payments&gt;&#x27;." in again.text
    assert actions.access_of(User.objects.get(pk=engineer.pk))["roles"] == ["engineer"]

    assert site.post(path, hidden(again, "opened") | ticked(again)).status_code == 302
    saved = actions.access_of(User.objects.get(pk=engineer.pk))
    assert saved == {"active": False, "roles": ["engineer", "approver"], "teams": ["<payments>"]}


def test_saving_twice_is_no_conflict(site, engineer):
    path = f"/admin/accounts/user/{engineer.pk}/change/"
    typed = hidden(site.get(path), "opened") | {"is_auditor": "on", "teams": factories.team("payments").pk}
    assert [site.post(path, typed).status_code for _ in range(2)] == [302, 302]
    assert factories.events("user") == ["user.changed"]


def test_a_teams_form_has_nothing_to_overwrite(site):
    site.post(f"/admin/accounts/team/{factories.team('payments').pk}/change/", {"name": "other"})
    assert Team.objects.get().name == "payments"


@pytest.mark.parametrize(
    ("kind", "typed"), [("team", {"name": "new"}), ("user", {"username": "new", "usable_password": "false"})]
)
def test_adding_twice_ends_on_what_was_added(site, clock, kind, typed):
    _, again = (site.post(f"/admin/accounts/{kind}/add/", typed, follow=True) for _ in range(2))
    assert "You added new a moment ago" in again.text
    clock.advance(60)
    assert "errornote" in site.post(f"/admin/accounts/{kind}/add/", typed).text
    assert factories.events(kind) == [f"{kind}.created"]


def test_minting_twice_shows_the_one_token_and_only_at_once(site, admin, clock):
    typed = hidden(site.get("/account/"), "nonce") | {"label": "ci", "owner": "root"}
    first, second = (re.search(r"sdr_[\w-]+", site.post("/account/", typed).text)[0] for _ in range(2))
    assert first == second
    assert "sdr_" not in factories.browser(admin).post("/account/", typed).text
    clock.advance(60)
    assert "sdr_" not in site.post("/account/", typed).text

    revoke = f"/account/tokens/{Token.objects.get().pk}/revoke/"
    assert [site.post(revoke).status_code for _ in range(2)] == [302, 302]
    assert re.search(r"sdr_[\w-]+", site.post("/account/", typed).text)[0] != first


def test_an_old_tools_page_does_not_undo_a_later_switch(site):
    other = factories.browser(factories.user("bo", "admin"))
    other.post("/tools/list_services/off/")
    opened = hidden(site.get("/tools/"), "opened")
    other.post("/tools/list_services/on/")
    other.post("/tools/list_services/off/")
    again = site.post("/tools/list_services/on/", opened, follow=True)
    assert "bo switched list_services off after you opened this page" in again.text
    assert ToolState.objects.get().disabled
    for _ in range(2):
        page = site.post("/tools/list_services/on/", hidden(again, "opened"), follow=True)
        assert "list_services is switched on" in page.text
    assert not ToolState.objects.get().disabled
