import io

import pytest
from django.core.management import CommandError, call_command, execute_from_command_line
from rest_framework.test import APIClient

from accounts.models import Token, User
from audit.models import Entry
from tests.approvals.faults import audit_refusing
from tests.support import factories


def run(*args):
    out = io.StringIO()
    call_command(*args, stdout=out)
    return out.getvalue()


def test_adduser_generates_a_password_and_records_the_rights(db):
    printed = run("adduser", "sam", "--role", "engineer", "--role", "approver", "--team", "a", "--team", "b")
    password = printed.split("Password: ")[1].strip()
    assert User.objects.get().check_password(password)
    entry = Entry.objects.get(event="user.created")
    assert entry.data["after"] == {"active": True, "roles": ["engineer", "approver"], "teams": ["a", "b"]}
    assert password not in entry.data_text


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_password_from_standard_input_is_not_printed(db, monkeypatch, mark):
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{mark} spaces kept \r\n"))
    assert "spaces" not in run("adduser", "sam", "--role", "admin", "--password-stdin")
    assert User.objects.get().check_password(" spaces kept ")


@pytest.mark.parametrize("errors", ["strict", "surrogateescape"])  # the locale decides
@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_password_that_is_not_utf_8_is_refused(db, monkeypatch, encoding, errors):
    piped = io.TextIOWrapper(io.BytesIO("déjà vu again\n".encode(encoding)), "utf-8", errors)
    monkeypatch.setattr("sys.stdin", piped)
    with pytest.raises(CommandError, match="UTF-8"):
        run("adduser", "sam", "--role", "admin", "--password-stdin")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["ERIN"], "taken"),
        (["system:executor"], "letters, digits"),
        (["еrin"], "letters, digits"),
        (["sam", "--team", " "], "Team"),
        (["sam", "--team", "a\nb\x1b[2J"], "visible characters"),
        (["sam", "--team", "caf\udce9"], "visible characters"),
        (["sam", "--password-stdin"], "too short"),
    ],
)
def test_a_bad_user_is_not_added(engineer, monkeypatch, args, message):
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    with pytest.raises(CommandError, match=message):
        run("adduser", *args, "--role", "engineer")
    assert User.objects.count() == 1
    assert not Entry.objects.exists()


def test_a_token_is_printed_alone_stored_hashed_and_dies_with_its_user(engineer):
    [token] = run("token", "erin").splitlines()
    api = APIClient(headers={"Authorization": f"Bearer {token}"})
    assert api.get("/api/v1/services/").status_code == 200
    assert token not in str([*Token.objects.values(), *Entry.objects.values()])
    User.objects.update(is_active=False)
    assert api.get("/api/v1/services/").status_code == 401


def test_a_token_for_nobody_lists_who_there_is(engineer):
    with pytest.raises(CommandError, match="Users: erin"):
        run("token", "sam")


def test_tokens_are_listed_and_revoked(engineer, approver):
    assert run("token", "erin", "--list") == "erin has no tokens.\n"
    token = run("token", "erin", "--label", "ci", "--days", "3").strip()
    stored = Token.objects.get()
    assert run("token", "erin", "--list").split() == [
        *(str(stored.pk), "active", "expires", f"{stored.expires_at:%Y-%m-%d}"),
        *("last", "sent", "never", "ci"),
    ]
    for name, number in [("ada", stored.pk), ("erin", 10**30)]:
        with pytest.raises(CommandError, match="no token"):
            run("token", name, "--revoke", str(number))
    run("token", "erin", "--revoke", str(stored.pk))
    assert APIClient(headers={"Authorization": f"Bearer {token}"}).get("/api/v1/services/").status_code == 401


def test_a_lost_password_is_reset_recorded_and_ends_every_session(admin):
    session = factories.browser(admin)
    password = run("password", "root").split("Password: ")[1].strip()
    assert User.objects.get().check_password(password)
    assert session.get("/").status_code == 302
    entry = Entry.objects.get(event="user.password_set")
    assert (entry.actor, entry.target) == ("system:command-line", "root")


def test_a_password_that_is_weak_or_cannot_be_recorded_is_not_set(admin, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("short\n"))
    with pytest.raises(CommandError, match="too short"):
        run("password", "root", "--password-stdin")
    with audit_refusing("user."), pytest.raises(CommandError, match="database failed"):
        run("password", "root")
    assert User.objects.get().check_password(factories.PASSWORD)


def test_enabling_someone_again_revives_no_session_or_token(engineer, client):
    session, api = factories.browser(engineer), factories.api(engineer)
    assert run("disable", "erin") == "erin is disabled.\n"
    assert client.post("/login/", {"username": "erin", "password": factories.PASSWORD}).status_code == 200
    run("disable", "erin", "--undo")
    assert (session.get("/").status_code, api.get("/api/v1/services/").status_code) == (302, 401)
    assert client.post("/login/", {"username": "erin", "password": factories.PASSWORD}).status_code == 302
    assert factories.events("user") == ["user.changed"] * 2
    assert factories.events("token.revoked") == ["token.revoked"]


def test_a_new_password_for_a_disabled_account_says_how_to_enable_it(engineer):
    run("disable", "erin")
    assert "seconder disable erin --undo" in run("password", "erin")


@pytest.mark.parametrize(
    ("args", "instead"),
    [
        (["changepassword", "root"], "seconder password"),
        (["createsuperuser", "--noinput", "--username", "sam"], "seconder adduser"),
    ],
)
@pytest.mark.usefixtures("transactional_db")
def test_djangos_own_commands_are_no_way_round_the_audit_log(admin, capsys, args, instead):
    with pytest.raises(SystemExit, match="1"):
        execute_from_command_line(["seconder", *args])
    assert instead in capsys.readouterr().err
    assert User.objects.get().check_password(factories.PASSWORD)
