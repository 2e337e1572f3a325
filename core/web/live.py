"""Tells open pages that something changed.

A notice carries no content. The page fetches the fragment again, through the view that checks who is asking,
so a dropped connection or a missed notice loses nothing. A stream lasts only as long as its sign-in.

Notices are rows. A web process is woken through pubsub, and also polls in case a message is lost.
"""

import asyncio
import itertools
import logging
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from time import monotonic
from typing import Any

from django.contrib.auth import get_user_model
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.models import AnonymousUser
from django.contrib.sessions.models import Session
from django.core import signing
from django.db import Error, connection, transaction
from django.db.models import Exists, Max, Q
from django.http import HttpRequest, StreamingHttpResponse
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_GET

from core import pubsub
from core.errors import NotFound
from core.models import Notice
from core.outages import OUTAGE
from core.web import freshness

logger = logging.getLogger(__name__)

PATH = "/live/"
CHANNEL = "notices"
PAUSE_S = 0.01  # between polls, so that a flood of notices is read in batches
POLL_EVERY_S = 1
KEEPALIVE_S = 15
CHECK_EVERY = 4  # keep-alives. A sign-in is also checked before each event
KEEP_NOTICES = timedelta(minutes=1)
# PostgreSQL can commit a lower id after a higher one, so ids that were passed over are asked for again.
AWAIT_GAPS_S = 30
MAX_GAPS = 500
# The topic that every open page subscribes to, for the banners in the frame.
BANNERS = "banners"


def announce(*topics: str) -> None:
    # Outside a transaction the change is already made, and must not be reported as failed.
    with suppress(*(() if connection.in_atomic_block else OUTAGE)):
        Notice.objects.bulk_create(Notice(topic=topic) for topic in topics)
        transaction.on_commit(partial(pubsub.publish, CHANNEL))


def topic_of(user: AbstractBaseUser | AnonymousUser) -> str:
    """Announced when someone's access changes. Their streams check the sign-in, and their pages refresh."""
    return f"person:{user.pk}"


def prune() -> None:
    Notice.objects.filter(created_at__lt=timezone.now() - KEEP_NOTICES).delete()


def stream_url(*topics: str) -> str:
    """Signed, so that a page can only listen to what its view chose for it."""
    return reverse("live", args=[signing.Signer(salt="live").sign_object((*topics, BANNERS))])


@dataclass(eq=False)
class Subscription:
    topics: frozenset[str]
    changed: set[str] = field(default_factory=set)
    ready: asyncio.Event = field(default_factory=asyncio.Event)

    def notify(self, topics: set[str]) -> None:
        if mine := self.topics & topics:
            self.changed |= mine
            self.ready.set()


@dataclass(frozen=True)
class SignIn:
    """As it was when a stream opened. It lasts while its session does, and its person's `sign_in_facts` hold."""

    session_key: str | None
    user: Any

    def lasts(self) -> bool:
        session = Session.objects.filter(session_key=self.session_key, expire_date__gt=timezone.now())
        try:
            return get_user_model().objects.filter(Exists(session), **self.user.sign_in_facts).exists()
        except Error:
            connection.close()
            return False  # the browser connects again, and is checked then


class Listener:
    """Polls for the whole web process, on one connection, for as long as any page is open."""

    def __init__(self) -> None:
        self.subscriptions: set[Subscription] = set()
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._task: asyncio.Task[None] | None = None
        self._newest: int | None = None
        self._gaps: dict[int, float] = {}  # and when each was found
        self._stale = freshness.stale

    def add(self, subscription: Subscription) -> None:
        self.subscriptions.add(subscription)
        if self._task is None or self._task.done():
            self._newest = None
            self._task = asyncio.create_task(self._listen())

    async def _listen(self) -> None:
        with pubsub.subscribe_async(CHANNEL) as wait:
            while self.subscriptions:
                # No notice announces this, since storing may be what fails.
                if self._stale != (stale := freshness.stale):
                    self._stale = stale
                    self._notify({BANNERS})
                try:
                    topics = await asyncio.get_running_loop().run_in_executor(self._thread, self.poll)
                except Error as error:
                    logger.warning("Live updates are paused: %s", error)
                    self._thread.submit(lambda: connection.close())
                    await asyncio.sleep(1)
                    continue
                self._notify(topics)
                await asyncio.sleep(PAUSE_S)
                await wait(POLL_EVERY_S)

    def _notify(self, topics: set[str]) -> None:
        for subscription in self.subscriptions if topics else ():
            subscription.notify(topics)

    async def lasts(self, sign_in: SignIn) -> bool:
        """Asks on the listener's own connection, so that an open page holds none."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, sign_in.lasts)

    def poll(self) -> set[str]:
        """The topics announced since the last poll."""
        if self._newest is None:
            old = Notice.objects.filter(created_at__lt=timezone.now() - timedelta(seconds=5))
            self._newest = old.aggregate(id=Max("id"))["id"] or 0
        awaited = Notice.objects.filter(Q(id__gt=self._newest) | Q(id__in=self._gaps))
        notices = dict(awaited.values_list("id", "topic"))
        now, newest = monotonic(), max([self._newest, *notices])
        gaps = self._gaps | dict.fromkeys(range(max(self._newest, newest - MAX_GAPS) + 1, newest), now)
        left = [
            (id_, since) for id_, since in gaps.items() if id_ not in notices and now - since < AWAIT_GAPS_S
        ]
        self._newest, self._gaps = newest, dict(left[-MAX_GAPS:])
        return set(notices.values())


listener = Listener()


async def _events(subscription: Subscription, own_topic: str, sign_in: SignIn) -> AsyncIterator[str]:
    listener.add(subscription)
    subscription.notify(set(subscription.topics))  # whatever happened before this connection
    try:
        yield "retry: 1000\n\n"
        for number in itertools.count():
            with suppress(TimeoutError):
                async with asyncio.timeout(KEEPALIVE_S):
                    await subscription.ready.wait()
            subscription.ready.clear()
            changed, subscription.changed = subscription.changed, set()
            is_due = changed or not number % CHECK_EVERY
            signed_in = not is_due or await listener.lasts(sign_in)
            if own_topic in changed or not signed_in:
                # Every fragment is fetched again, and its view checks the access.
                changed = set(subscription.topics) - {own_topic}
            yield "".join(f"data: {topic}\n\n" for topic in changed) or ": keep-alive\n\n"
            if not signed_in:
                return
    finally:
        listener.subscriptions.discard(subscription)


@require_GET
def stream(request: HttpRequest, topics: str) -> StreamingHttpResponse:
    own_topic = topic_of(request.user)
    try:
        subscription = Subscription(
            frozenset([own_topic, *signing.Signer(salt="live").unsign_object(topics)])
        )
    except signing.BadSignature:
        raise NotFound("There is no such stream.") from None
    connection.close()  # or each open page would hold the one that checked its sign-in
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    events = _events(subscription, own_topic, SignIn(request.session.session_key, request.user))
    return StreamingHttpResponse(events, content_type="text/event-stream", headers=headers)
