"""Sign-ins, refusals, and changes to who may do what."""

from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import OperationalError
from django.db.models import F
from django.test import Client

from accounts import tokens
from accounts.models import Team
from audit import attempts
from audit.models import AttemptWindow, Entry
from tests.support import factories
from tests.support.models import call
from tests.support.target import RATIONALE, propose_restart


def recorded(event):
    return list(Entry.objects.filter(event=event).order_by("seq"))


def end_the_window():
    AttemptWindow.objects.update(since=F("since") - attempts.WINDOW - timedelta(seconds=1))
    attempts.close_windows()


def test_signing_in_and_out(engineer, client):
    client.post("/login/", {"username": "erin", "password": factories.PASSWORD})
    client.post("/logout/")
    assert [(entry.event, entry.actor, entry.data["address"]) for entry in Entry.objects.order_by("seq")] == [
        ("access.signed_in", "erin", "127.0.0.1"),
        ("access.signed_out", "erin", "127.0.0.1"),
    ]


def test_a_failed_sign_in_keeps_only_a_real_name(engineer, client):
    client.post("/login/", {"username": "ERIN", "password": "wrong"})
    client.post("/login/", {"username": "my passphrase", "password": "x"}, REMOTE_ADDR="<script>")
    assert [(entry.target, entry.data["address"]) for entry in recorded("access.sign_in_failed")] == [
        ("erin", "127.0.0.1"),
        ("(no such user)", "unknown"),
    ]


@pytest.mark.parametrize("entry_point", ["page", "htmx", "api"])
def test_a_denied_signature_is_filed_with_its_proposal(target, auditor, entry_point):
    both = factories.user("erin", "engineer", "approver")
    proposal = propose_restart(both)
    fields = {"rationale": RATIONALE, "digest": proposal.digest}
    if entry_point == "api":
        factories.api(both).post(f"/api/v1/proposals/{proposal.pk}/approve/", fields)
    else:
        headers = {"HX-Request": "true"} if entry_point == "htmx" else {}
        factories.browser(both).post(
            proposal.get_absolute_url(), {"do": "approve", **fields}, headers=headers
        )
    [entry] = recorded("access.denied")
    assert (entry.actor, entry.service, entry.proposal) == ("erin", "inventory", proposal.pk)
    assert entry.data["code"] == "self_approval"
    assert "self_approval" in factories.browser(auditor).get(f"/audit/actions/{proposal.pk}/").text


def test_a_refused_write_is_recorded_from_a_form_and_the_api(engineer):
    factories.service("manual")
    factories.browser(engineer).post("/approvals/new/restart_service/", {"name": "manual", "reason": "Down."})
    asked = {"action": "restart_service", "arguments": {"name": "manual"}, "reason": "Down."}
    code = factories.api(engineer).post("/api/v1/proposals/", asked).json()["code"]
    assert [(entry.actor, entry.data["code"]) for entry in recorded("access.refused")] == [("erin", code)] * 2


def test_denied_reads_are_recorded_and_harmless_mistakes_are_not(engineer):
    site, api = factories.browser(engineer), factories.api(engineer)
    for client, url in [
        (site, "/audit/"),
        (api, "/api/v1/audit/"),
        (site, "/admin/"),
        (site, "/services/none/"),
    ]:
        client.get(url)
    Client().get("/audit/")  # sent to sign in
    assert [entry.target for entry in recorded("access.denied")] == ["/audit/", "/api/v1/audit/", "/admin/"]
    assert recorded("access.refused") == []


def test_a_forged_form_is_recorded(engineer):
    client = Client(enforce_csrf_checks=True)
    client.force_login(engineer)
    assert client.post("/password/").status_code == 403
    assert [entry.actor for entry in recorded("access.denied")] == ["erin"]


def test_a_flood_from_strangers_makes_two_entries_without_their_words(db, client):
    for number in range(30):
        answer = client.get(f"/api/v1/services/rude-{number}/", REMOTE_ADDR=f"192.0.2.{number}")
        assert answer.status_code == 401
    attempts.buffer.flush()
    attempts.close_windows()
    assert Entry.objects.count() == 1
    end_the_window()
    first, rest = recorded("access.denied")
    assert (first.actor, rest.data["count"], rest.target) == ("system:anonymous", 29, first.target)
    assert (rest.data["addresses"][0], len(rest.data["addresses"])) == ("9 × (others)", 21)
    assert "rude" not in str([first.link, rest.link])
    client.get("/api/v1/services/")
    end_the_window()
    assert len(recorded("access.denied")) == 3


def test_a_person_gets_an_entry_each_up_to_a_limit(engineer):
    api = factories.api(engineer)
    for number in range(attempts.SIGNED_IN_ENTRIES + 2):
        api.get(f"/api/v1/audit/receipts/{number}/")
    end_the_window()
    *each, rest = recorded("access.denied")
    assert (len(each), rest.data["count"], rest.target) == (attempts.SIGNED_IN_ENTRIES, 2, "(several)")


def test_a_refusal_stands_when_it_cannot_be_recorded(engineer, monkeypatch, caplog):
    def fail(*arguments, **named):
        raise OperationalError("disk full")

    api = factories.api(engineer)
    monkeypatch.setattr(attempts, "record", fail)
    assert api.get("/api/v1/audit/").status_code == 403
    assert "could not be recorded" in caplog.text


def test_people_teams_tokens_and_the_catalog(admin, engineer, tmp_path, capsys):
    site = factories.browser(admin)
    site.post("/admin/accounts/team/add/", {"name": "payments"})
    change = {"is_approver": "on", "teams": Team.objects.get().pk}
    site.post(f"/admin/accounts/user/{engineer.pk}/change/", change)
    call_command("token", "root")
    for quorum in (2, 1):
        (tmp_path / "services.yaml").write_text(f"services: [{{name: shop, approval: {{quorum: {quorum}}}}}]")
        call_command("load", "services", str(tmp_path / "services.yaml"))

    assert factories.events() == [
        *(
            "access.signed_in",
            "team.created",
            "user.changed",
            "token.created",
            "service.created",
            "service.changed",
        )
    ]
    assert recorded("user.changed")[0].data == {
        "before": {"active": True, "roles": ["engineer"], "teams": []},
        "after": {"active": False, "roles": ["approver"], "teams": ["payments"]},
        "detail": "disabled; added role approver; removed role engineer; added team payments",
    }
    assert recorded("service.changed")[0].data["before"]["approval"]["quorum"] == 2
    assert capsys.readouterr().out.split()[0] not in str([entry.link for entry in Entry.objects.all()])


def test_a_stranger_who_is_only_counted_takes_no_lock(db, client, monkeypatch):
    client.get("/api/v1/services/")
    with monkeypatch.context() as patch:
        patch.setattr(attempts, "audited", None)
        assert [client.get("/api/v1/services/").status_code for _ in range(3)] == [401] * 3
    end_the_window()  # as the scheduler does, knowing nothing of what a web process holds
    attempts.buffer.flush()
    end_the_window()
    assert [entry.data.get("count") for entry in recorded("access.denied")] == [None, 3]


def test_counts_that_cannot_be_stored_are_kept_for_later(db, client, monkeypatch):
    def fail(*arguments, **named):
        raise OperationalError("disk full")

    for _ in range(3):
        client.get("/api/v1/services/")
    with monkeypatch.context() as patch:
        patch.setattr(AttemptWindow, "save", fail)
        with pytest.raises(OperationalError):
            attempts.buffer.flush()
    attempts.buffer.flush()
    assert AttemptWindow.objects.get().counted == 2


def test_a_call_that_the_governor_denies_is_recorded_by_any_entry_point(tool_folder, target, chat, model):
    tool_folder.load(policy={"rules": [{"effect": "deny", "tools": ["restart_service", "list_services"]}]})
    model.will(call("restart_service", name="inventory"), call("no_such_tool"))
    chat.say("Go").api.post("/api/v1/tools/list_services/", {})
    assert [(entry.actor, entry.target, entry.data["code"]) for entry in recorded("access.denied")[:2]] == [
        ("erin", "restart_service", "policy_denied"),
        ("erin", "list_services", "policy_denied"),
    ]


def test_what_people_type_keeps_no_personal_data(auditor):
    tokens.issue(auditor, label="for jo@example.com", actor="root")
    factories.api(auditor).get("/api/v1/audit/export/csv/?q=jo@example.com")
    assert "audit.exported" in factories.events()
    assert "jo@" not in str([entry.data for entry in Entry.objects.all()])


def test_a_denied_tool_call_is_recorded_once(engineer, target):
    answer = factories.api(engineer).post("/api/v1/tools/restart_service/", {"name": "inventory"})
    assert answer.status_code == 403
    [entry] = recorded("access.denied")
    assert (entry.target, entry.data["code"]) == ("restart_service", "tool_not_offered")
