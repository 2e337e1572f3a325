import io

import pytest
from django.core.management import CommandError, call_command
from rest_framework.test import APIClient

from accounts.models import Token, User
from audit.models import Entry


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
    assert password not in entry.data_json


def test_a_password_from_standard_input_is_not_printed(db, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(" spaces kept \r\n"))
    assert "spaces" not in run("adduser", "sam", "--role", "admin", "--password-stdin")
    assert User.objects.get().check_password(" spaces kept ")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["ERIN"], "taken"),
        (["system:executor"], "letters, digits"),
        (["еrin"], "letters, digits"),
        (["sam", "--team", " "], "Team"),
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
