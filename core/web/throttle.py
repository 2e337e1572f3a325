import logging
import threading
from collections import defaultdict
from functools import cache
from typing import Any

from django.conf import settings
from django.core.cache import BaseCache, caches
from rest_framework.exceptions import Throttled
from rest_framework.request import Request
from rest_framework.throttling import UserRateThrottle

logger = logging.getLogger(__name__)

# DRF reads a person's count and writes it back, so requests that overlap would be counted as one.
_locks: defaultdict[object, threading.Lock] = defaultdict(threading.Lock)


@cache
def _counts() -> BaseCache:
    """One for the process. Under ASGI, Django's `cache` would connect to Redis anew for each request."""
    return caches.create_connection("default")


class PerPerson(UserRateThrottle):
    """Limits each person's API requests in a minute, over all their tokens and every web process."""

    num_requests: int
    duration: int

    def get_rate(self) -> str:
        return f"{settings.API_REQUESTS_PER_MINUTE}/min"

    def allow_request(self, request: Request, view: Any) -> bool:
        route = getattr(view, "routes", {}).get(request.method)
        if not self.num_requests or (route and not route.throttled):
            return True
        try:
            self.cache = _counts()
            with _locks[request.user.pk]:
                if super().allow_request(request, view):
                    return True
        except Exception as error:  # the cache's: with a full disk or no Redis, the API must still work
            logger.warning("The requests of %s could not be counted: %s", request.user, error)
            return True
        detail = (
            f"You have made {self.num_requests:,} requests in a minute (SECONDER_API_REQUESTS_PER_MINUTE)."
        )
        raise Throttled(self.wait() or self.duration, detail)
