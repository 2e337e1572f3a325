from typing import Any

import uvicorn
from django.core.management.base import CommandParser
from django.db import connection

from audit import triggers
from core import commands
from seconder import background, serving

# Open pages never end their streams, so shutdown waits only this long for them.
FINISH_REQUESTS_WITHIN_S = 2


class Command(commands.Command):
    help = "Run the web server alone."

    def add_arguments(self, parser: CommandParser) -> None:
        serving.add_address_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        background.start()
        triggers.guard()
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
        uvicorn.Server(config).run([serving.listen(options["host"], options["port"])])
