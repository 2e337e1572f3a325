"""Which processes are running."""

import os
import socket
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from core.errors import listing
from core.models import Heartbeat

WORKER_ROLES = ("agent", "tools", "actions")
ROLES = (*WORKER_ROLES, "scheduler")
BEAT_EVERY_S = 3
GONE_AFTER = timedelta(seconds=12)


def process_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def beat(role: str) -> None:
    mark = salted_hmac("presence", "", algorithm="sha256").hexdigest()[:16]
    Heartbeat(process=process_name(), role=role, seen_at=timezone.now(), key_mark=mark).save()


def living() -> QuerySet[Heartbeat]:
    return Heartbeat.objects.filter(seen_at__gt=timezone.now() - GONE_AFTER)


def live_roles() -> set[str]:
    return set(living().values_list("role", flat=True))


def key_trouble() -> str:
    """What to tell the operator when web processes do not share a secret key; otherwise ""."""
    one_for_each_key = dict(living().filter(role="web").values_list("key_mark", "process"))
    if len(one_for_each_key) < 2:
        return ""
    return (
        f"The web processes {listing(sorted(one_for_each_key.values()))} have different secret keys, so people "
        "are signed out as they move between them. Give each the same SECONDER_SECRET_KEY: without it, every "
        "data folder makes a key of its own."
    )


def forget_the_gone() -> None:
    Heartbeat.objects.filter(seen_at__lt=timezone.now() - GONE_AFTER).delete()


def forget_this_host() -> None:
    """At start-up, so that the last run's heartbeats don't pass for readiness. Running processes add theirs again."""
    Heartbeat.objects.filter(process__startswith=f"{socket.gethostname()}:").delete()
