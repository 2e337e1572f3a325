"""Who may keep an open stream."""

import asyncio

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from django.contrib.sessions.models import Session
from django.db import OperationalError, connection
from django.test import AsyncClient
from django.utils import timezone

from accounts import actions
from accounts.models import User
from core.web import live
from tests.support import factories

pytestmark = pytest.mark.usefixtures("transactional_db")

EVERYTHING = {"proposals", live.BANNERS}


@pytest.fixture(autouse=True)
def listener(monkeypatch):
    monkeypatch.setattr(live, "KEEPALIVE_S", 3600)  # so that only a notice can end a stream
    monkeypatch.setattr(live, "listener", live.Listener())
    yield
    live.listener._thread.submit(lambda: connection.close()).result()


@async_to_sync
async def watch(session, change, *, events=None):
    """The topics of each event after `change`, until the stream ends or has sent `events`."""
    client = AsyncClient()
    client.cookies.update(session.cookies.copy())
    stream = aiter((await client.get(live.stream_url("proposals"))).streaming_content)
    await anext(stream), await anext(stream)
    await sync_to_async(change)()
    heard = []
    async with asyncio.timeout(60):
        while len(heard) != events and (event := await anext(stream, None)):
            heard.append({word.decode() for word in event.split()} - {"data:", ":"})
    return heard


@pytest.mark.parametrize(
    "end",
    [
        lambda user, session: actions.set_active(user, False, actor="test"),
        lambda user, session: actions.set_password(user, "a new password", actor="test"),
        lambda user, session: session.post("/logout/"),
        lambda user, session: (User.objects.update(is_active=False), live.announce("proposals")),
        lambda user, session: (
            Session.objects.update(expire_date=timezone.now()),
            live.announce("proposals"),
        ),
        lambda user, session: (User.objects.update(session_round=7), live.announce("proposals")),
    ],
    ids=[
        "disabled",
        "new password",
        "signed out",
        "disabled in the database",
        "expired",
        "disabled and enabled again",
    ],
)
def test_a_stream_ends_with_its_sign_in(engineer, end):
    session = factories.browser(engineer)
    assert watch(session, lambda: end(engineer, session)) == [EVERYTHING]
    assert not live.listener.subscriptions


def test_a_quiet_stream_is_checked_too(engineer, monkeypatch):
    monkeypatch.setattr(live, "KEEPALIVE_S", 0.05)
    session = factories.browser(engineer)
    assert watch(session, lambda: None, events=1) == [{"keep-alive"}]
    assert watch(session, lambda: User.objects.update(is_active=False))[-1] == EVERYTHING


def test_a_stream_that_cannot_be_checked_ends(engineer, monkeypatch):
    def broken():
        raise OperationalError("gone")

    def change():
        monkeypatch.setattr(live, "get_user_model", broken)
        live.announce("proposals")

    assert watch(factories.browser(engineer), change) == [EVERYTHING]


def test_signing_out_in_one_browser_leaves_the_others_open(engineer, monkeypatch):
    elsewhere = factories.browser(engineer)
    monkeypatch.setattr(live, "KEEPALIVE_S", 0.5)
    heard = watch(factories.browser(engineer), lambda: elsewhere.post("/logout/"), events=3)
    assert len(heard) == 3
