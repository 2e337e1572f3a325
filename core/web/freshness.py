"""Whether what pages show is being kept up to date, as this web process last found."""

import os
import shutil
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.db import Error, connection
from django.db.models import Max
from django.utils import timezone

from core import outages
from core.jobs import heartbeats
from core.models import Heartbeat

# With less, a heartbeat may still fit in SQLite's log while a larger write does not.
MIN_FREE_BYTES = 256_000
CAUSES = {
    "disk_full": "The database's disk is full, so nothing new is stored. Free some space.",
    "read_only": "The database is read-only, so nothing new is stored.",
    "unavailable": "The database is away or busy.",
    "no_scheduler": "The scheduler is not running, so health checks and expiry have stopped.",
}


@dataclass(frozen=True)
class Stale:
    cause: str
    since: datetime | None = None


stale: Stale | None = None


def check() -> None:
    """Stores the web process's heartbeat. That may fail, so the result is kept in memory."""
    global stale
    seen_at, code = None, ""
    try:
        seen_at = Heartbeat.objects.filter(role="scheduler").aggregate(at=Max("seen_at"))["at"]
        heartbeats.beat("web")
    except Error as error:
        code = outages.explain(error).code
    if connection.vendor == "sqlite":
        if not os.access(settings.DATA_DIR, os.W_OK):
            code = "read_only"
        elif shutil.disk_usage(settings.DATA_DIR).free < MIN_FREE_BYTES:
            code = "disk_full"
    if seen_at and seen_at > timezone.now() - heartbeats.GONE_AFTER:
        stale = Stale(CAUSES[code]) if code else None
    else:
        stale = Stale(CAUSES[code or "no_scheduler"], seen_at)
