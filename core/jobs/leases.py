"""Keeps the leases of this process's running jobs from lapsing, from one thread."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from core.jobs.periodic import repeat

LEASE = timedelta(seconds=15)
RENEW_EVERY_S = 3

_held: dict[int, QuerySet[Any]] = {}


@contextmanager
def renewing(row: QuerySet[Any]) -> Iterator[None]:
    _renewer(os.getpid())
    _held[id(row)] = row
    try:
        yield
    finally:
        del _held[id(row)]


def renew() -> None:
    for row in list(_held.values()):
        row.update(check_at=timezone.now() + LEASE)


@cache
def _renewer(pid: int) -> None:
    """Keyed by process, because a thread does not survive a fork."""
    repeat(renew, every_s=RENEW_EVERY_S, wait_first=True)
