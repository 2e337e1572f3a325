"""What an admin can do to a colleague's account must not let them sign as that colleague."""

import re

import pytest
from django.core.management import call_command
from rest_framework.test import APIClient

from accounts import tokens
from accounts.models import Reset, Token, User
from core.errors import Forbidden
from tests.support import factories
from tests.support.target import propose_restart

NEW = {"usable_password": "true", "password1": "a new password", "password2": "a new password"}
LINK = {"issuer": "https://id.example.com", "subject": "the-admins-own"}


def edit(by, person, *roles, **fields):
    ticked = {f"is_{role}": "on" for role in ("active", *roles)}
    answer = factories.browser(by).post(f"/admin/accounts/user/{person.pk}/change/", ticked | fields)
    assert answer.status_code == 302


def reset_password(by, person):
    by.refresh_from_db()
    assert factories.browser(by).post(f"/admin/accounts/user/{person.pk}/password/", NEW).status_code == 302


def resets(person):
    return set(person.resets.recent().values_list("by__username", "through__username", "kind"))


@pytest.mark.parametrize("still_sends", [True, False])
def test_a_token_minted_for_a_sender_stays_a_senders(admin, approver, engineer, target, still_sends):
    proposal = propose_restart(engineer)
    edit(admin, approver, "sender")
    page = factories.browser(admin).post("/account/", {"label": "monitor", "owner": "ada"}).text
    api = APIClient(headers={"Authorization": f"Bearer {re.search(r'sdr_[0-9A-Za-z_-]+', page)[0]}"})
    api.default_format = "json"
    edit(admin, approver, "approver", "engineer", "admin", *(["sender"] if still_sends else []))

    assert Token.objects.get().minted_by == admin
    signature = {"rationale": "It is down, so restart it.", "digest": proposal.digest}
    assert api.post(f"/api/v1/proposals/{proposal.pk}/approve/", signature).status_code in (403, 404)
    for path in ("/api/v1/services/", "/api/v1/audit/", "/metrics"):
        assert api.get(path).status_code in (401, 403), path
    assert api.post("/api/v1/conversations/", {}).status_code == 403
    assert "which a sender's token never has" in api.get("/api/v1/services/").json()["detail"]
    for path, method in [("/api/v1/mcp/", "tools/list"), ("/api/v1/a2a/", "ListTasks")]:
        assert api.post(path, {"jsonrpc": "2.0", "id": 1, "method": method}).status_code == 403, path
    sent = api.post("/api/v1/alerts/generic/", {"title": "Disk full"})
    assert sent.status_code == (200 if still_sends else 403)
    assert not proposal.decisions.exists()
    assert "approver" in User.objects.get(pk=approver.pk).roles


def test_nobody_mints_for_another_who_can_do_more_than_send(admin, approver):
    with pytest.raises(Forbidden):
        tokens.issue(approver, actor="root")
    tokens.issue(approver, actor="ada")
    assert Token.objects.values_list("minted_by", "only_sends").get() == (None, False)


@pytest.mark.parametrize(
    ("do", "expected"),
    [
        (reset_password, ("root", None, "password")),
        (lambda by, person: edit(by, person, "approver", **LINK), ("root", None, "link")),
        (lambda by, person: call_command("password", person.username), (None, None, "password")),
    ],
)
def test_a_reset_ends_sessions_and_tokens_and_counts_for_a_day(admin, approver, clock, do, expected):
    browser, api = factories.browser(approver), factories.api(approver)
    do(admin, approver)
    assert (browser.get("/").status_code, api.get("/api/v1/services/").status_code) == (302, 401)
    assert resets(approver) == {expected}
    clock.advance(Reset.RECENT.total_seconds() + 1)
    assert resets(approver) == set()


def test_changing_the_password_afterwards_does_not_clear_a_reset(admin, approver):
    reset_password(admin, approver)
    approver.refresh_from_db()
    api = factories.api(approver)
    own = {"old_password": NEW["password1"], "new_password1": "one more try", "new_password2": "one more try"}
    assert factories.browser(approver).post("/password/", own).status_code == 302
    assert resets(approver) == {("root", None, "password")}
    assert api.get("/api/v1/services/").status_code == 200


def test_ones_own_password_or_link_and_a_change_of_role_are_no_resets(admin, approver):
    edit(admin, approver, "engineer")
    edit(admin, admin, **LINK)
    reset_password(admin, admin)
    assert not Reset.objects.exists()


def test_a_chain_of_resets_counts_against_everyone_in_it(admin, approver):
    second, third = factories.user("bo", "admin"), factories.user("cy", "admin")
    reset_password(admin, second)
    reset_password(second, third)
    reset_password(third, approver)
    assert resets(approver) == {
        ("cy", None, "password"),
        ("bo", "cy", "password"),
        ("root", "cy", "password"),
    }


def test_a_reset_through_a_new_account_counts_against_its_maker(admin, approver):
    factories.browser(admin).post("/admin/accounts/user/add/", {"username": "bo", "is_admin": "on", **NEW})
    reset_password(User.objects.get(username="bo"), approver)
    assert resets(approver) == {("bo", None, "password"), ("root", "bo", "password")}
