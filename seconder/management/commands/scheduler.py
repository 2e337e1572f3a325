import signal
import threading
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.core.management import call_command

from agent import investigations
from agent.chat import retention
from approvals import execution, transitions
from audit import attempts, triggers
from audit.checkpoints import checkpointing, copies
from core import commands
from core.jobs import heartbeats, work
from core.jobs.periodic import repeat
from core.web import live
from incidents import health
from incidents.alerts import flapping, health_checks, repeats, silences, watchdogs
from incidents.response import escalation
from seconder.runtime import background


def periodic_tasks() -> list[tuple[Callable[[], object], float]]:
    """Each with the seconds between its runs. They run here, not on workers, so they outlive the broker."""
    return [
        (lambda: heartbeats.beat("scheduler"), heartbeats.BEAT_EVERY_S),
        (work.Sweeper().sweep, 1),
        (transitions.expire_overdue, 1),
        (transitions.end_stale, 2),
        (execution.cancel_unstartable, 5),
        (investigations.start_waiting, 1),
        (health.Checks(settings.HEALTH_INTERVAL_S).start_due, min(settings.HEALTH_INTERVAL_S / 2, 1)),
        (health_checks.end_unchecked, 30),
        (escalation.escalate_due, 1),
        (flapping.settle, 10),
        (silences.expire_unheard, 5),
        (silences.Poll().run, silences.POLL_EVERY_S),
        (watchdogs.announce_quiet, 5),
        (repeats.prune, 3600),
        (triggers.guard, triggers.CHECK_EVERY_S),
        (attempts.close_windows, attempts.CLOSE_EVERY_S),
        (checkpointing.make, settings.CHECKPOINT_INTERVAL_S),
        (checkpointing.verify_own, checkpointing.VERIFY_EVERY_S),
        *((destination.send, copies.SEND_EVERY_S) for destination in copies.configured()),
        (retention.prune, 3600),
        (live.prune, 60),
        (heartbeats.forget_the_gone, 60),
        (lambda: call_command("clearsessions"), 3600),
    ]


class Command(commands.Command):
    help = "Run the scheduler alone: health checks, expiry, and the sweep for dropped work."

    def handle(self, *args: Any, **options: Any) -> None:
        stopped = threading.Event()
        signal.signal(signal.SIGTERM, lambda *_: stopped.set())
        background.start()
        for task, every_s in periodic_tasks():
            repeat(task, every_s=every_s)
        stopped.wait()
