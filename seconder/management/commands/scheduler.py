import signal
import threading
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.core.management import call_command

from agent import investigations, retention
from approvals import endings, execution
from audit import attempts, checkpoints, copies, triggers
from core import commands, live, presence, work
from core.periodic import repeat
from incidents import health
from seconder import background


def chores() -> list[tuple[Callable[[], object], float]]:
    """Each with the seconds between its runs. They run here, not on workers, so they outlive the broker."""
    return [
        (lambda: presence.beat("scheduler"), presence.BEAT_EVERY_S),
        (work.Sweeper().sweep, 1),
        (endings.expire_overdue, 1),
        (endings.end_the_stale, 2),
        (execution.cancel_the_barred, 5),
        (investigations.start_waiting, 1),
        (health.Checks(settings.HEALTH_INTERVAL_S).start_due, min(settings.HEALTH_INTERVAL_S / 2, 1)),
        (triggers.guard, triggers.CHECK_EVERY_S),
        (attempts.close_windows, attempts.CLOSE_EVERY_S),
        (checkpoints.make, settings.CHECKPOINT_INTERVAL_S),
        (checkpoints.verify_own, checkpoints.VERIFY_EVERY_S),
        *((destination.send, copies.SEND_EVERY_S) for destination in copies.configured()),
        (retention.prune, 3600),
        (live.prune, 60),
        (presence.forget_the_gone, 60),
        (lambda: call_command("clearsessions"), 3600),
    ]


class Command(commands.Command):
    help = "Run the scheduler alone: health checks, expiry, and the sweep for dropped work."

    def handle(self, *args: Any, **options: Any) -> None:
        stopped = threading.Event()
        signal.signal(signal.SIGTERM, lambda *_: stopped.set())
        background.start()
        for chore, every_s in chores():
            repeat(chore, every_s=every_s)
        stopped.wait()
