"""Limits each person's API requests in a minute, over all their tokens and every web process.

A process counts in memory and adds its count to the database in batches. Ordinary use never fills one, so a
read waits for no lock. The price is that each process may let one batch too many through.
"""

import logging
import threading
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import Error, connection
from rest_framework.exceptions import Throttled
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from core.openapi.routes import routes_of

if TYPE_CHECKING:  # that module imports this one, through the settings
    from rest_framework.views import APIView

logger = logging.getLogger(__name__)

WINDOW_S = 60
BATCHES = 100  # in the limit

# A process whose clock is behind adds to the newer minute, and does not start the old one again.
_ADD = """
    INSERT INTO core_usage (person, minute, requests) VALUES (%s, %s, %s)
    ON CONFLICT (person) DO UPDATE SET
        requests = excluded.requests
            + CASE WHEN core_usage.minute < excluded.minute THEN 0 ELSE core_usage.requests END,
        minute = CASE WHEN core_usage.minute < excluded.minute THEN excluded.minute ELSE core_usage.minute END
    RETURNING requests
"""


@dataclass
class _Count:
    minute: int
    unreported: int = 0
    spent: bool = False


class Meter:
    """One process's share of the counting."""

    def __init__(self) -> None:
        self._counts: dict[str, _Count] = {}
        self._lock = threading.Lock()

    def admits(self, person: str, minute: int, limit: int) -> bool:
        batch = max(limit // BATCHES, 1)
        with self._lock:
            count = self._counts.get(person)
            if count is None or count.minute < minute:
                count = self._counts[person] = _Count(minute)
            count.unreported = (count.unreported + 1) % batch
            if count.spent or count.unreported:
                return not count.spent
        try:
            with connection.cursor() as cursor:
                cursor.execute(_ADD, [person, minute, batch])
                [(total,)] = cursor.fetchall()
        except Error as error:  # with a full disk, reading must still work
            logger.warning("The requests of %s could not be counted: %s", person, error)
            return True
        if total >= limit:
            count.spent = True
        return bool(total <= limit)


meter = Meter()


class PerPerson(BaseThrottle):
    def allow_request(self, request: Request, view: "APIView") -> bool:
        route, limit = routes_of(view).get(request.method or ""), settings.API_REQUESTS_PER_MINUTE
        if not limit or (route and not route.throttled):
            return True
        minute, elapsed = divmod(int(time.time()), WINDOW_S)
        if meter.admits(request.user.get_username(), minute, limit):
            return True
        raise Throttled(
            WINDOW_S - elapsed,
            f"You have made {limit:,} requests in this minute (SECONDER_API_REQUESTS_PER_MINUTE).",
        )
