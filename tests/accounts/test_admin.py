import pytest
from django.contrib import admin as django_admin

from accounts import actions
from accounts.models import Team, User
from audit.models import Entry
from tests.approvals.faults import audit_refusing
from tests.support import factories

NEW = {"usable_password": "true", "password1": "a new password", "password2": "a new password"}


@pytest.fixture
def site(admin):
    return factories.browser(admin)


def test_only_people_and_teams_can_be_edited_there():
    assert set(django_admin.site._registry) == {User, Team}


def test_only_an_admin_gets_in(engineer, site):
    assert site.get("/admin/").status_code == 200
    assert site.get("/admin/accounts/user/").status_code == 200
    assert factories.browser(engineer).get("/admin/accounts/user/").status_code == 302


def test_adding_a_person_and_a_team_is_audited(site):
    site.post("/admin/accounts/team/add/", {"name": "payments"})
    site.post(
        "/admin/accounts/user/add/",
        {"username": "sam", "is_approver": "on", "teams": Team.objects.get().pk, **NEW},
    )
    entry = Entry.objects.get(event="user.created")
    assert (entry.actor, entry.target) == ("root", "sam")
    assert entry.data["after"] == {"active": True, "roles": ["approver"], "teams": ["payments"]}
    assert factories.events("team") == ["team.created"]


def test_a_change_of_role_is_audited_and_a_name_never_changes(site, engineer):
    for _ in range(2):
        site.post(
            f"/admin/accounts/user/{engineer.pk}/change/",
            {"username": "x", "is_active": "on", "is_approver": "on"},
        )
    entry = Entry.objects.get(event="user.changed")
    assert (entry.target, entry.data["before"]["roles"], entry.data["after"]["roles"]) == (
        "erin",
        ["engineer"],
        ["approver"],
    )


def test_a_change_that_cannot_be_recorded_is_not_made(site, engineer):
    site.raise_request_exception = False
    with audit_refusing("user."):
        answer = site.post(f"/admin/accounts/user/{engineer.pk}/change/", {"is_approver": "on"})
    assert answer.status_code == 500
    assert User.objects.get(pk=engineer.pk).roles == ["engineer"]


def test_nobody_is_deleted(site, engineer):
    assert site.post(f"/admin/accounts/user/{engineer.pk}/delete/", {"post": "yes"}).status_code == 403


def test_setting_someones_password_is_audited(site, engineer):
    assert site.get(f"/admin/accounts/user/{engineer.pk}/password/").status_code == 200
    site.post(f"/admin/accounts/user/{engineer.pk}/password/", NEW)
    assert Entry.objects.filter(event="user.password_set").values_list("actor", "target").get() == (
        "root",
        "erin",
    )


def test_people_change_their_own_password(engineer, client):
    assert client.post("/login/", {"username": "erin", "password": factories.PASSWORD}).url == "/"
    new = {
        "old_password": factories.PASSWORD,
        "new_password1": "a new password",
        "new_password2": "a new password",
    }
    assert "password is changed" in client.post("/password/", new, follow=True).text
    assert User.objects.get().check_password("a new password")
    assert "user.password_set" in factories.events()


def test_an_admin_cannot_lock_themselves_out(site, admin):
    site.post(f"/admin/accounts/user/{admin.pk}/change/", {"is_engineer": "on"})
    assert User.objects.get().roles == ["engineer", "admin"]


def test_an_admins_own_page_says_why_it_cannot_disable_them(site, admin, engineer):
    own, other = (site.get(f"/admin/accounts/user/{one.pk}/change/").text for one in (admin, engineer))
    assert (own.count("Only another admin can change this."), "Untick" in own) == (2, False)
    assert ("Only another admin" in other, "Untick" in other) == (False, True)


def test_someone_who_is_no_admin_is_told_why(engineer):
    assert "takes the admin role" in factories.browser(engineer).get("/admin/", follow=True).text


def test_an_admin_cannot_turn_off_their_own_password(site, admin, engineer):
    off = {"usable_password": "false", "unset-password": "yes"}
    answer = site.post(f"/admin/accounts/user/{admin.pk}/password/", off, follow=True)
    assert "cannot turn off your own password" in answer.text
    site.post(f"/admin/accounts/user/{engineer.pk}/password/", off)
    assert [one.username for one in User.objects.all() if one.has_usable_password()] == ["root"]


def test_an_admin_with_no_password_cannot_undo_their_own_link(admin):
    admin.issuer, admin.subject = "https://id.example", "1"
    admin.set_unusable_password()
    admin.save()
    answer = factories.browser(admin).post(f"/admin/accounts/user/{admin.pk}/change/", {})
    assert "your only way in" in answer.text
    assert User.objects.get().subject == "1"


def test_a_persons_page_holds_nothing_of_the_hash(site, engineer):
    page = site.get(f"/admin/accounts/user/{engineer.pk}/change/").text
    assert f'href="/admin/accounts/user/{engineer.pk}/password/"' in page
    assert "salt" not in page
    assert engineer.password.rpartition("$")[2][:6] not in page


def test_a_team_shows_its_members(site, engineer):
    team = Team.objects.create(name="payments")
    team.members.add(engineer, actions.system_user(None))
    for path in ("", f"{team.pk}/change/"):
        page = site.get(f"/admin/accounts/team/{path}").text
        assert f'/user/{engineer.pk}/change/">erin</a>' in page
        assert "system:agent" not in page


def test_a_taken_team_name_is_refused_in_plain_words(site):
    Team.objects.create(name="payments")
    page = site.post("/admin/accounts/team/add/", {"name": "Payments"}).text
    assert "That name is taken." in page
    assert "team_name_in_any_case" not in page


@pytest.mark.parametrize("path", ["/admin/accounts/user/", "/account/"])
def test_the_checklist_can_be_found_again(site, path):
    assert 'href="/setup/"' in site.get(path).text
