"""Streams, readiness and the broker, with a real Redis that comes and goes."""

import asyncio

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from django.db import connection, transaction

from core import pubsub
from core.models import Notice
from core.web import live
from tests.support.programs import eventually
from tests.support.redis import Redis

pytestmark = [pytest.mark.system, pytest.mark.usefixtures("transactional_db")]


@pytest.fixture
def redis(db, settings):
    with Redis() as server:
        settings.REDIS_URL = server.url()
        yield server


def listeners(redis):
    return redis.ask("PUBSUB", "NUMSUB", f"seconder.{live.CHANNEL}")[1]


@async_to_sync
async def hears(*steps):
    """Runs each step, and waits for a page to hear of it."""
    listener, page = live.Listener(), live.Subscription(frozenset({"incidents"}))
    listener.add(page)
    try:
        for step in steps:
            await sync_to_async(step)()
            await asyncio.wait_for(page.ready.wait(), 60)
            page.ready.clear()
    finally:
        listener._task.cancel()
        await asyncio.wait([listener._task])
        listener._thread.submit(lambda: connection.close()).result()
    return page.changed


def test_streams_wake_through_redis_and_again_after_its_restart(redis, monkeypatch):
    monkeypatch.setattr(live, "POLL_EVERY_S", 3600)  # so that only a message can wake them

    def announce():
        eventually(lambda: listeners(redis))
        live.announce("incidents")

    def restart():
        redis.stop()
        redis.start()
        announce()

    assert hears(announce, announce, restart, announce) == {"incidents"}


@pytest.mark.parametrize("fault", ["stop", "freeze"])
def test_streams_work_without_redis_and_readiness_names_it(redis, client, fault):
    assert client.get("/readyz").json()["checks"]["broker"]

    def announce():
        getattr(redis, fault)()
        live.announce("incidents")

    assert hears(announce, announce) == {"incidents"}
    assert not client.get("/readyz").json()["checks"]["broker"]


def test_it_is_published_only_once_the_notice_can_be_read(db, monkeypatch):
    published = []
    monkeypatch.setattr(pubsub, "publish", lambda channel: published.append(Notice.objects.count()))
    with transaction.atomic():
        live.announce("incidents")
        assert published == []
    assert published == [1]
