"""Accounts, roles and teams, against a real provider."""

import html
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from django.core.exceptions import ImproperlyConfigured
from django.test import Client

from accounts import actions
from accounts.models import User
from accounts.sso import config, provider, views
from audit.models import Entry
from tests.approvals.faults import audit_refusing
from tests.support import factories
from tests.support.programs import free_port

pytestmark = pytest.mark.system

FIRST = "/login/sso/first/"
CREATE = {"create": "yes"}
outside = httpx.Client(trust_env=False)


@pytest.fixture(autouse=True)
def configured(db, settings, issuer):
    settings.OIDC_ISSUER, settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = issuer, "seconder", "s3cret"
    settings.SECONDER_URL = "http://127.0.0.1"
    settings.OIDC_ROLES = "sre=engineer, leads=approver, leads=engineer"
    settings.OIDC_TEAMS = "pay=payments, stock=fulfilment"


def returning(client, subject="s-1", following="", **claims):
    """Signs in at the provider, and returns the address that it sends the browser back to."""
    url = client.get("/login/sso/", {"next": following}).url
    claims = {"preferred_username": "sam", "groups": ["sre"], **claims}
    outside.put(f"http://{urlsplit(url).netloc}/users/{subject}", json=claims).raise_for_status()
    granted = outside.post(url, data={"sub": subject})
    assert granted.is_redirect, granted.text
    return granted.headers["Location"]


def arrive(client=None, **who):
    client = client or Client()
    return client.get(returning(client, **who))


def join(**who):
    client = Client()
    assert arrive(client, **who).url == FIRST
    client.post(FIRST, CREATE)
    return client


def signed_in_as(client):
    page = client.get("/account/")
    return page.context["user"].username if page.status_code == 200 else None


def link(client, name, password=factories.PASSWORD):
    return client.post(FIRST, {"username": name, "password": password})


def test_a_newcomer_gets_an_account_from_their_groups_and_lands_where_they_meant_to(client, issuer):
    following = "/approvals/?status=pending&x=%26"
    assert "/login/sso/?next=%2Fapprovals%2F%3Fstatus" in client.get("/login/", {"next": following}).text
    arrive(client, following=following, groups=["leads", "pay", "unmapped", 7])
    assert "<strong>sam</strong> (engineer, approver)" in client.get(FIRST).text
    assert not User.objects.exists()
    assert client.post(FIRST, CREATE).url == following
    assert signed_in_as(client) == "sam"
    assert not User.objects.get().has_usable_password()
    entry = Entry.objects.get(event="user.created")
    assert entry.actor == "system:single-sign-on"
    assert entry.data["after"] == {
        **{"active": True, "roles": ["engineer", "approver"], "teams": ["payments"]},
        **{"issuer": issuer, "subject": "s-1"},
    }
    assert arrive(following=following).url == following
    assert "access.signed_in" in factories.events()


@pytest.mark.parametrize(
    "following", ["https://example.com/", "//example.com", "javascript:1", "/" + "x" * 2000]
)
def test_next_leads_nowhere_else(following):
    join()
    assert arrive(following=following).url == "/"


def test_each_sign_in_applies_and_records_what_changed():
    join(groups=["leads", "pay"])
    for _ in range(2):
        arrive(groups=["sre", "stock"])
    change = Entry.objects.get(event="user.changed").data
    assert (change["before"]["roles"], change["after"]["roles"]) == (["engineer", "approver"], ["engineer"])
    assert (change["before"]["teams"], change["after"]["teams"]) == (["payments"], ["fulfilment"])
    assert User.objects.get().roles == ["engineer"]


def test_a_change_that_cannot_be_recorded_lets_nobody_in():
    join()
    client = Client(raise_request_exception=False)
    with audit_refusing("user."):
        assert arrive(client, groups=["leads"]).status_code == 500
    assert (signed_in_as(client), User.objects.get().roles) == (None, ["engineer"])


def test_without_a_team_mapping_teams_are_left_to_admins(settings):
    settings.OIDC_TEAMS = ""
    join()
    User.objects.get().teams.add(factories.team("payments"))
    arrive()
    assert User.objects.get().teams.count() == 1


def test_losing_every_group_ends_access_everywhere():
    earlier = join()
    api = factories.api(User.objects.get())
    refused = arrive(groups=[])
    assert (refused.status_code, "None of your groups" in refused.text) == (403, True)
    assert signed_in_as(earlier) is None
    assert api.post("/api/v1/conversations/").status_code == 403
    assert Entry.objects.get(event="access.sign_in_failed").target == "sam"


def test_someone_with_no_role_gets_no_account(client, caplog):
    assert arrive(client, groups=["SRE", "sales"]).status_code == 403
    assert client.post(FIRST, CREATE).status_code == 403
    assert not User.objects.exists()
    assert "'SRE', 'sales'" in caplog.text


def test_a_disabled_person_stays_out_whatever_the_provider_says(client):
    join()
    actions.set_active(User.objects.get(), False, actor="test")
    assert "is disabled" in arrive(client).text
    assert signed_in_as(client) is None


def test_a_new_name_at_the_provider_is_the_same_account(client):
    join()
    arrive(client, preferred_username="samantha", email="new@example.com")
    assert (signed_in_as(client), User.objects.count()) == ("sam", 1)


@pytest.mark.parametrize(
    "claims",
    [
        {"preferred_username": "ada"},
        {"preferred_username": "A.DA@example.com"},
        {"preferred_username": "lovelace", "email": "ada@example.com"},
    ],
)
@pytest.mark.parametrize("active", [True, False])
def test_a_like_name_neither_opens_an_account_nor_makes_a_second(approver, client, claims, active):
    User.objects.update(is_active=active)
    arrive(client, **claims)
    page = client.post(FIRST, CREATE).text
    assert "already here" in page
    assert "s-1" in page
    assert signed_in_as(client) is None
    assert User.objects.values_list("subject", "is_approver").get() == ("", True)


def test_a_person_made_anew_at_the_provider_gets_no_second_account():
    join(email="sam@example.com")
    join(subject="s-2", preferred_username="sam2", email="Sam@example.com")
    join(subject="s-3", preferred_username="kim", email="k.lee@example.com")
    join(subject="s-4", preferred_username="kim2", email="k.lee@example.com")
    assert sorted(User.objects.values_list("username", flat=True)) == ["kim", "sam"]


def test_the_same_subject_at_another_issuer_is_someone_else(client):
    join()
    User.objects.update(issuer="https://old.example.com")
    assert arrive(client).url == FIRST
    assert signed_in_as(client) is None


def test_a_password_links_an_account_and_still_works_afterwards(approver, client):
    arrive(client, following="/incidents/")
    assert "is wrong" in link(client, "ada", "wrong").text
    assert link(client, "ada").url == "/incidents/"
    assert User.objects.values_list("subject", "is_engineer", "is_approver").get() == ("s-1", True, False)
    assert Entry.objects.get(event="user.changed").data["after"]["subject"] == "s-1"
    again = Client()
    arrive(again)
    assert signed_in_as(again) == "ada"
    assert Client().post("/login/", {"username": "ada", "password": factories.PASSWORD}).status_code == 302


def test_before_linking_the_page_says_what_becomes_of_the_accounts_teams(client, settings):
    arrive(client, groups=["sre", "stock", "pay"])
    assert "engineer. So do its teams: fulfilment, payments.</p>" in client.get(FIRST).text
    settings.OIDC_TEAMS = "other=storage"
    assert "engineer. So do its teams: none.</p>" in client.get(FIRST).text
    settings.OIDC_TEAMS = ""
    assert "your groups: engineer.</p>" in client.get(FIRST).text


def test_linking_is_no_way_round_the_limit_on_passwords(approver, client):
    arrive(client)
    assert [link(client, "ada", "wrong").status_code for _ in range(6)] == [200] * 5 + [429]


def test_an_account_is_linked_to_one_person(approver, client, issuer):
    User.objects.update(issuer=issuer, subject="someone else")
    arrive(client)
    assert "linked to someone else" in link(client, "ada").text
    assert signed_in_as(client) is None


def test_two_first_visits_at_once_give_one_account(approver):
    browsers = [Client() for _ in range(3)]
    for browser in browsers:
        arrive(browser)
    browsers[0].post(FIRST, CREATE)
    browsers[1].post(FIRST, CREATE)
    assert "already have the account sam" in link(browsers[2], "ada").text
    assert [signed_in_as(browser) for browser in browsers] == ["sam", "sam", None]


def test_an_admin_links_an_account_beforehand_and_moving_the_link_signs_it_out(admin, client, issuer):
    site = factories.browser(admin)
    added = {"username": "sam.b", "usable_password": "false", "issuer": f"{issuer}/", "subject": "s-1"}
    assert site.post("/admin/accounts/user/add/", added).status_code == 302
    assert (
        "Another account is linked" in site.post("/admin/accounts/user/add/", added | {"username": "x"}).text
    )
    assert (
        "or neither" in site.post("/admin/accounts/user/add/", added | {"username": "x", "issuer": ""}).text
    )
    arrive(client)
    assert signed_in_as(client) == "sam.b"
    moved = added | {"subject": "s-2", "is_active": "on", "is_engineer": "on"}
    site.post(f"/admin/accounts/user/{User.objects.get(subject='s-1').pk}/change/", moved)
    assert signed_in_as(client) is None


@pytest.mark.parametrize(
    ("claims", "name"),
    [
        ({"preferred_username": "José", "email": "jose@example.com"}, "jose@example.com"),
        ({"preferred_username": "a\x00b", "email": "ab@example.com"}, "ab@example.com"),
        ({"preferred_username": "system:agent"}, None),
        ({"preferred_username": ["sam"]}, None),
    ],
)
def test_a_name_must_be_fit_for_the_audit_log(claims, name):
    assert signed_in_as(join(**claims)) == name


@pytest.mark.parametrize(
    ("claim", "claims"),
    [
        ("groups", {"groups": "leads"}),
        ("groups", {"groups": {"leads": {"id": 1}}}),
        ("realm_access.roles", {"realm_access": {"roles": ["leads"]}}),
        ("https://example.com/groups", {"https://example.com/groups": ["leads"]}),
    ],
)
def test_groups_as_providers_spell_them(settings, claim, claims):
    settings.OIDC_GROUPS_CLAIM = claim
    join(**claims)
    assert User.objects.get().is_approver


def test_a_list_of_groups_that_was_left_out_as_too_long_takes_no_role_away():
    join()
    assert "more groups than" in arrive(groups=None, _claim_names={"groups": "src1"}).text
    assert User.objects.get().roles == ["engineer"]


def test_a_session_ends_so_that_the_provider_is_asked_again(clock):
    client = join()
    clock.advance(12 * 3600 - 60)
    assert signed_in_as(client) == "sam"
    clock.advance(61)
    assert signed_in_as(client) is None


def test_the_first_page_does_not_wait_for_ever(client, monkeypatch):
    monkeypatch.setattr(views, "CHOOSE_WITHIN_S", -1)
    arrive(client)
    assert "out of date" in client.post(FIRST, CREATE).text
    assert not User.objects.exists()


def test_a_return_works_once_and_only_in_the_browser_that_left(client):
    join()
    back, other = returning(client), Client()
    assert "another browser" in other.get(back).text
    assert signed_in_as(other) is None
    assert [client.get(back).status_code for _ in range(2)] == [302, 403]


def test_the_providers_refusal_is_shown_as_text(client):
    state = parse_qs(urlsplit(client.get("/login/sso/", {"next": "/audit/"}).url).query)["state"]
    page = client.get("/login/sso/callback/", {"state": state, "error": "<b>access_denied"}).text
    assert html.escape("did not sign you in: '<b>access_denied'") in page
    assert 'name="next" value="/audit/"' in page


def test_with_the_provider_down_passwords_still_work(approver, client, settings):
    settings.OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"
    assert client.get("/login/").status_code == 200
    page = client.get("/login/sso/", {"next": "/incidents/"})
    assert (page.status_code, "provider is not answering" in page.text) == (503, True)
    assert 'name="next" value="/incidents/"' in page.text
    signed_in = client.post(
        "/login/", {"username": "ada", "password": factories.PASSWORD, "next": "/incidents/"}
    )
    assert signed_in.url == "/incidents/"


def test_behind_a_proxy_the_provider_is_given_the_public_address(client, settings):
    settings.SECONDER_URL = "https://seconder.example.com"
    asked = parse_qs(urlsplit(client.get("/login/sso/").url).query)
    assert asked["redirect_uri"] == ["https://seconder.example.com/login/sso/callback/"]


def test_unset_it_is_not_offered(client, settings):
    settings.OIDC_ISSUER = ""
    assert "/login/sso/" not in client.get("/login/").text
    assert client.get("/login/sso/").status_code == 404


def test_a_group_may_hold_commas_spaces_and_equals_signs(settings):
    settings.OIDC_ROLES = '"cn=leads,ou=groups=approver", Site Reliability = Engineer,\n/ops/sre=auditor,'
    config.check()
    assert config.roles() == [
        ("cn=leads,ou=groups", "approver"),
        ("Site Reliability", "engineer"),
        ("/ops/sre", "auditor"),
    ]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("CLIENT_ID", "", "also needs"),
        ("ROLES", "", "also needs"),
        ("ISSUER", "", "also needs"),
        ("ISSUER", "http://id.example.com", "https://"),
        ("ISSUER", "https://id.example.com/.well-known/openid-configuration", "before"),
        ("ROLES", "engineer=sre", "'sre' is no role"),
        ("ROLES", "sre", "GROUP=NAME"),
        ("ROLES", "sre=engineer;leads=approver", "commas between"),
        ("TEAMS", "pay=", "GROUP=NAME"),
    ],
)
def test_a_bad_setting_is_named(settings, name, value, message):
    setattr(settings, f"OIDC_{name}", value)
    with pytest.raises(ImproperlyConfigured, match=f"SECONDER_OIDC_{name}") as error:
        config.check()
    assert message in str(error.value)


def test_a_wrong_client_secret_is_named_in_the_log(settings, caplog):
    settings.OIDC_CLIENT_SECRET = "another"
    assert arrive().status_code == 403
    assert "invalid_client" in caplog.text


def test_the_doctor_s_check_passes_and_gives_the_redirect_address():
    assert provider.check().endswith("the redirect address http://127.0.0.1/login/sso/callback/.")
