from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.test import Client

from accounts import actions, login_throttle
from accounts.models import LoginAttempt
from core.errors import Refusal
from tests.support import factories
from tests.support.factories import PASSWORD


def attempt(name="ada", password="wrong", *, address="192.0.2.1", client=None, path="/login/", **extra):
    return (client or Client()).post(
        path, {"username": name, "password": password}, REMOTE_ADDR=address, **extra
    )


def fail(times, **how):
    return [attempt(**how).status_code for _ in range(times)]


@pytest.mark.parametrize("path", ["/login/", "/admin/login/"])
@pytest.mark.parametrize("name", ["ada", "nobody"])
def test_after_five_wrong_passwords_even_the_right_one_waits(approver, path, name):
    assert fail(5, name=name, path=path) == [200] * 5
    refused = attempt(name, PASSWORD, path=path)
    assert refused.status_code == 429
    assert 540 < int(refused["Retry-After"]) <= 600
    assert "Try again in 10 min" in refused.text
    assert f'value="{name}"' in refused.text
    assert "access.signed_in" not in factories.events()
    assert "access.sign_in_failed" in factories.events()


def test_trying_again_does_not_lengthen_the_wait(approver, clock):
    fail(5)
    clock.advance(500)
    assert fail(6) == [429] * 6
    clock.advance(101)
    assert attempt(password=PASSWORD).status_code == 302
    assert not LoginAttempt.objects.exists()


def test_right_passwords_and_empty_forms_are_not_counted(approver):
    assert fail(7, password=PASSWORD) == [302] * 7
    assert fail(7, password="") == [200] * 7
    assert not LoginAttempt.objects.exists()


def test_strangers_at_many_addresses_are_slowed_and_lock_nobody_out(approver):
    for number in range(5):
        fail(5, address=f"198.51.100.{number}")
    assert fail(3, address="198.51.100.99") == [200, 200, 429]
    assert attempt(password=PASSWORD, address="203.0.113.1").status_code == 302


def test_a_known_browser_gets_in_from_a_strangers_own_address(approver, engineer, client):
    attempt(password=PASSWORD, client=client)
    client.post("/logout/")
    fail(5)
    fail(5, name="erin")
    assert attempt("erin", PASSWORD, client=client).status_code == 429
    assert attempt(password=PASSWORD, client=client).status_code == 302


def test_a_known_browser_has_a_limit_too(approver, client):
    attempt(password=PASSWORD, client=client)
    assert fail(16, client=client) == [200] * 15 + [429]


def test_one_address_cannot_try_every_name(db):
    answers = [attempt(f"name{number}").status_code for number in range(31)]
    assert answers == [200] * 30 + [429]


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        ("2001:db8:0:1::1", "2001:db8:0:2::9", 429),
        ("2001:db8:0:1::1", "2001:db8:1::1", 200),
        ("::ffff:192.0.2.1", "192.0.2.1", 429),
        ("::ffff:192.0.2.1", "::ffff:192.0.2.2", 200),
        ("no address", "nor this", 429),
    ],
)
def test_which_addresses_count_as_one(db, first, second, status):
    fail(5, address=first)
    assert attempt(address=second).status_code == status


def test_a_header_that_no_trusted_proxy_wrote_changes_nothing(db):
    fail(5)
    assert attempt(headers={"X-Forwarded-For": "203.0.113.1"}).status_code == 429


@pytest.mark.usefixtures("transactional_db")
def test_guesses_made_at_once_do_not_pass_the_limit(approver):
    def guess(_):
        try:
            return attempt().status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(12) as pool:
        assert sorted(pool.map(guess, range(12))) == [200] * 5 + [429] * 7


def test_what_was_typed_as_a_name_is_not_kept(db):
    attempt("my-real-password")
    assert "my-real-password" not in str(LoginAttempt.objects.values().get())
    assert str(LoginAttempt.objects.get()) == "login attempt from 192.0.2.1"


def test_a_new_password_ends_the_wait(approver):
    fail(5)
    actions.set_password(approver, "a new password", actor="test")
    assert attempt(password="a new password").status_code == 302


def test_an_open_session_cannot_guess_the_old_password(approver):
    session = factories.browser(approver)
    change = {"old_password": "wrong", "new_password1": "a new password", "new_password2": "a new password"}
    answers = [
        session.post("/password/", change).status_code for _ in range(login_throttle.FROM_AN_ADDRESS + 1)
    ]
    assert answers == [200] * 5 + [429]


def test_a_name_signs_in_whatever_its_case(db):
    actions.add_user("Ada", password=PASSWORD, roles=["approver"], actor="root")
    assert [attempt(name, PASSWORD).status_code for name in ("ada", "ADA", "Ada")] == [302] * 3
    with pytest.raises(Refusal, match="taken"):
        actions.add_user("aDA", password=PASSWORD, roles=["approver"], actor="root")


@pytest.mark.parametrize("name", ["ada", "nobody"])
def test_changing_the_case_earns_no_more_attempts(approver, name):
    assert fail(3, name=name) + fail(2, name=name.upper()) + fail(1, name=name.title()) == [200] * 5 + [429]
