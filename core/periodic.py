import logging
import threading
import time
from collections.abc import Callable

from django.db import connection

logger = logging.getLogger(__name__)


def repeat(chore: Callable[[], object], *, every_s: float, wait_first: bool = False) -> threading.Thread:
    """Runs `chore` again and again on a thread of its own, whatever it raises, until the process ends."""

    def loop() -> None:
        time.sleep(every_s * wait_first)
        while True:
            try:
                chore()
            except Exception:
                logger.exception("%r failed, and will be tried again", chore)
                connection.close()  # it may be the connection that broke
            time.sleep(every_s)

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    return thread
