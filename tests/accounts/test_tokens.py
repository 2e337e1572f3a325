import re
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone
from rest_framework.test import APIClient

from accounts import actions, tokens
from accounts.models import Token
from audit.models import Entry
from core.errors import Refusal
from tests.approvals.faults import audit_refusing
from tests.support import factories

DAY = 86400


@pytest.fixture
def sender(db):
    return factories.user("alertmanager", "sender")


def use(token):
    return APIClient(headers={"Authorization": f"Bearer {token}"}).get("/api/v1/services/")


def make(person, label="deploy script", owner=None, **fields):
    return factories.browser(person).post("/account/", {"label": label, "owner": owner or person, **fields})


def home(person):
    return " ".join(factories.browser(person).get("/").text.split())


def test_a_token_made_on_the_page_is_shown_once_and_kept_nowhere(engineer):
    page = make(engineer, "<b>ci</b>", days=7)
    token = re.search(r"sdr_[\w-]+", page.text)[0]
    assert "no-store" in page["Cache-Control"]
    assert use(token).status_code == 200
    later = factories.browser(engineer).get("/account/").text
    assert "&lt;b&gt;ci&lt;/b&gt;" in later
    assert "last used" in later
    sessions = [session.get_decoded() for session in Session.objects.all()]
    assert token not in str([later, sessions, *Token.objects.values(), *Entry.objects.values()])
    entry, stored = Entry.objects.get(event="token.created"), Token.objects.get()
    assert (entry.actor, entry.data["number"], entry.data["label"]) == ("erin", stored.pk, "<b>ci</b>")
    assert round((stored.expires_at - timezone.now()) / timedelta(days=1)) == 7


def test_reloading_the_page_makes_no_second_token(engineer):
    make(engineer)
    assert "Choose another label" in make(engineer).text
    assert Token.objects.count() == 1


@pytest.mark.parametrize("days", ["0", "366", "soon"])
def test_a_bad_form_keeps_what_was_typed(engineer, days):
    page = make(engineer, days=days)
    assert (page.status_code, 'value="deploy script"' in page.text) == (400, True)
    assert not Token.objects.exists()


@pytest.mark.parametrize("bad", [{"days": 0}, {"days": 10**12}, {"label": "x" * 101}, {"label": "\x1b[2J"}])
def test_a_bad_token_is_not_made(engineer, bad):
    with pytest.raises(Refusal, match=r"A token lasts|A label has"):
        tokens.issue(engineer, actor="test", **bad)


def test_the_agent_and_the_disabled_get_none(engineer):
    actions.set_active(engineer, False, actor="test")
    for user in (engineer, actions.system_user(None)):
        with pytest.raises(Refusal, match="cannot have a token"):
            tokens.issue(user, actor="test")


def test_an_admin_makes_tokens_for_programs_and_never_for_another_person(admin, approver, sender):
    assert make(admin, owner=approver).status_code == 400
    assert make(approver, owner=sender).status_code == 400
    assert make(admin, owner=sender).status_code == 200
    assert Token.objects.get().user == sender


def test_a_persons_token_expires_and_says_so(engineer, clock):
    token = tokens.issue(engineer, actor="test")
    clock.advance(90 * DAY - 60)
    assert use(token).status_code == 200
    clock.advance(61)
    for _ in range(3):
        refused = use(token)
        assert refused.status_code == 401
        assert f"expired on {Token.objects.get().expires_at:%Y-%m-%d}" in refused.json()["detail"]
        clock.advance(600)
    assert Entry.objects.get(event="token.refused").data["why"] == "expired"


def test_a_senders_token_has_no_end_whatever_roles_the_account_gains(sender, admin):
    tokens.issue(sender, actor="test")
    path, site = f"/admin/accounts/user/{sender.pk}/change/", factories.browser(admin)
    site.post(path, {"is_active": "on", "is_sender": "on", "is_approver": "on"})
    assert Token.objects.values_list("expires_at", "only_sends").get() == (None, True)


def test_everyone_is_told_before_and_after_alerts_stop_arriving(sender, engineer, admin, clock):
    token = tokens.issue(sender, label="prod", days=30, actor="test")
    use(token)
    assert "(“prod”)" not in home(engineer)
    clock.advance(17 * DAY)
    assert "of alertmanager (“prod”) is in use and expires" in home(engineer)
    clock.advance(14 * DAY)
    assert "(“prod”)" not in home(engineer)  # nothing sends it, so nothing is lost
    alert = APIClient(headers={"Authorization": f"Bearer {token}"}).post(
        "/api/v1/alerts/generic/", {}, "json"
    )
    assert alert.status_code == 401
    assert "alerts and changes are not arriving. Ask an admin" in home(engineer)
    assert "Replace it" in home(admin)
    tokens.revoke(Token.objects.all(), Token.objects.get().pk, actor="test")
    assert "(“prod”)" not in home(engineer)


def test_a_persons_own_token_is_their_own_and_an_admins_concern(engineer, approver, admin):
    use(tokens.issue(engineer, label="mine", days=1, actor="test"))
    assert ["“mine”" in home(person) for person in (engineer, admin, approver)] == [True, True, False]
    assert "mine" not in factories.browser(approver).get("/account/").text


def test_its_owner_or_an_admin_revokes_a_token_once(engineer, approver, admin):
    token = tokens.issue(engineer, actor="test")
    path = f"/account/tokens/{Token.objects.get().pk}/revoke/"
    assert factories.browser(approver).post(path).status_code == 404
    assert use(token).status_code == 200
    assert [factories.browser(person).post(path).status_code for person in (admin, engineer)] == [302, 302]
    assert "was revoked" in use(token).json()["detail"]
    assert Entry.objects.values_list("actor", "target").get(event="token.revoked") == ("root", "erin")
    assert "last refused" in factories.browser(engineer).get("/account/").text


def test_a_revocation_that_cannot_be_recorded_is_not_made(engineer):
    token = tokens.issue(engineer, actor="test")
    with audit_refusing("token."), pytest.raises(Exception, match=r"disk full|audit"):
        tokens.revoke(Token.objects.all(), Token.objects.get().pk, actor="test")
    assert use(token).status_code == 200


def test_a_use_that_cannot_be_noted_is_still_answered(engineer, clock, caplog):
    token = tokens.issue(engineer, days=1, actor="test")
    clock.advance(2 * DAY)
    with audit_refusing("token."):
        assert use(token).status_code == 401
    assert "could not be noted" in caplog.text


def test_use_is_noted_every_few_minutes_and_not_on_each_request(engineer, clock):
    token, times = tokens.issue(engineer, actor="test"), []
    for pause in (0, 60, 300):
        clock.advance(pause)
        use(token)
        times.append(Token.objects.get().presented_at)
    assert times[0] == times[1] < times[2]
