import logging
import resource
import socket
from contextlib import suppress
from typing import Any

import uvicorn
from django.core.management.base import CommandParser
from django.db import connection

from audit import triggers
from core import commands
from core.jobs import heartbeats
from core.jobs.periodic import repeat
from core.outages import OUTAGE
from core.web import freshness, live
from seconder.runtime import background, serving

logger = logging.getLogger(__name__)

FINISH_REQUESTS_WITHIN_S = 8


class Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """An open page never ends its stream. Hung up on, it connects again, here or to another process."""
        for one in list(self.server_state.connections):
            if (getattr(one, "scope", None) or {}).get("path", "").startswith(live.PATH):
                one.transport.close()
        await super().shutdown(sockets)


def _allow_many_open_pages() -> None:
    """Each takes a file descriptor, and a process starts with 1,024 or fewer."""
    with suppress(ValueError, OSError):
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


class Command(commands.Command):
    help = "Run the web server alone."

    def add_arguments(self, parser: CommandParser) -> None:
        serving.add_address_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        background.start()
        _allow_many_open_pages()
        triggers.guard()
        with suppress(*OUTAGE):  # with a full disk, reading must still work
            heartbeats.beat("web")
        if trouble := heartbeats.key_trouble():
            logger.error("%s", trouble)
        repeat(freshness.check, every_s=heartbeats.BEAT_EVERY_S, wait_first=True)
        connection.close()
        config = uvicorn.Config(
            "seconder.asgi:application",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=FINISH_REQUESTS_WITHIN_S,
        )
        Server(config).run([serving.listen(options["host"], options["port"])])
