"""Starts the whole product on one machine."""

import errno
import os
import socket
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from urllib.parse import urlsplit

from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from core.jobs import heartbeats
from core.outages import OUTAGE
from seconder.runtime.supervision import own_command, supervise

EVERY_ADDRESS = ("0.0.0.0", "::")
# Imported before the fork, so that there is one copy. Each of Celery's children would load the C parser.
SHARED = ("seconder.urls", "seconder.management.commands.worker", "celery.apps.worker", "cffi.cparser")
SHARED_WITH_REDIS = ("core.pubsub.redis_pubsub", "kombu.transport.redis")


def add_address_arguments(parser: CommandParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="Default: 127.0.0.1, this machine only.")
    parser.add_argument("--port", type=int, default=8000, help="Default: 8000.")


def local_url(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def listen(host: str, port: int) -> socket.socket:
    if not 0 < port < 65536:
        raise CommandError("--port must be between 1 and 65535.")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise CommandError(
                f"Port {port} is taken. Stop what uses it, or choose one with --port."
            ) from None
        raise CommandError(f"Cannot listen on {host}, port {port}: {error.strerror}") from None


def _is_ready(url: str) -> bool:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(urllib.request.Request(f"{url}/readyz", headers={"Host": "localhost"}), timeout=2):
            return True
    except OSError:
        return False


def serve(
    host: str, port: int, *, on_ready: Callable[[str], None], also: Mapping[str, Sequence[str]] | None = None
) -> None:
    """Runs web, workers, scheduler and `also` until a signal. `on_ready` gets the address, once it works."""
    if not settings.SECONDER_URL:
        settings.SECONDER_URL = os.environ["SECONDER_URL"] = local_url(host, port)
        settings.ALLOWED_HOSTS.append(urlsplit(settings.SECONDER_URL).netloc.rpartition(":")[0])
    url = settings.SECONDER_URL

    def announce_when_ready() -> bool:
        if ready := _is_ready(local_url(host, port)):
            on_ready(url)
        return ready

    for module in (*SHARED, *(SHARED_WITH_REDIS if settings.REDIS_URL else ())):
        import_module(module)
    with suppress(*OUTAGE):  # with a full disk, reading must still work
        heartbeats.forget_this_host()
    programs = {
        "web": own_command("web", "--host", host, "--port", str(port)),
        **{role: own_command("worker", role) for role in heartbeats.WORKER_ROLES},
        "scheduler": own_command("scheduler"),
        **(also or {}),
    }
    supervise(programs, announce=announce_when_ready)
