"""Which workers and schedulers are running."""

import os
import socket
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from core.models import Heartbeat

WORKER_ROLES = ("agent", "tools", "actions")
ROLES = (*WORKER_ROLES, "scheduler")
BEAT_EVERY_S = 3
GONE_AFTER = timedelta(seconds=12)


def process_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def beat(role: str) -> None:
    Heartbeat(process=process_name(), role=role, seen_at=timezone.now()).save()


def living() -> QuerySet[Heartbeat]:
    return Heartbeat.objects.filter(seen_at__gt=timezone.now() - GONE_AFTER)


def live_roles() -> set[str]:
    return set(living().values_list("role", flat=True))


def forget_the_gone() -> None:
    Heartbeat.objects.filter(seen_at__lt=timezone.now() - GONE_AFTER).delete()


def forget_this_host() -> None:
    """At start-up, so that the last run's heartbeats don't pass for readiness. The living beat again."""
    Heartbeat.objects.filter(process__startswith=f"{socket.gethostname()}:").delete()
