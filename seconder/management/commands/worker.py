import os
import warnings
from contextlib import suppress
from typing import Any

from celery import current_app, signals
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
from django.core.management.base import CommandParser
from django.db import close_old_connections, connection
from django.utils.module_loading import import_string

from agent import model_choice
from audit import triggers
from core import commands
from core.jobs import heartbeats, work
from core.jobs.bulkheads import Bulkheads
from core.jobs.periodic import repeat
from seconder.runtime import background
from seconder.runtime.celery_parts import Consumer, Processes

# A turn mostly waits, so threads serve. Reads and executions get processes, which can be killed at a deadline.
# Each has a pool of its own: turns that filled the pool of their own reads would wait for ever.
POOLS = {"agent": ("threads", 64), "tools": (Processes, 7), "actions": (Processes, 2)}
NICENESS = 10  # on a busy machine, people's requests and signed operations go before turns and reads


def _keep_connections_between_jobs() -> None:
    """Each process of a pool keeps its own, and checks it before a job, as Django does before a request."""
    connection.settings_dict.update(CONN_MAX_AGE=None, CONN_HEALTH_CHECKS=True)
    current_app.conf["CELERY_DB_REUSE_MAX"] = 1000  # jobs
    signals.task_prerun.connect(close_old_connections)


class Command(commands.Command):
    help = "Run one worker: agent (turns), tools (reads) or actions (signed operations)."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("role", choices=heartbeats.WORKER_ROLES)
        parser.add_argument("--concurrency", type=int, help="How many jobs run at once.")

    def handle(self, *args: Any, **options: Any) -> None:
        role = options["role"]
        if role != "actions":
            os.nice(NICENESS)  # first, since on Linux it holds for this thread and those that it starts
        pool, usual_size = POOLS[role]
        concurrency = options["concurrency"] or usual_size
        background.start(forks=pool is Processes)
        triggers.guard()
        for kind in work.kinds():
            if kind.queue == role:
                import_string(kind.performer)  # now, so that the first job doesn't wait for it
        if role == "agent" and (choice := model_choice.configured()):
            from agent.runtime import providers  # only this worker loads ADK

            with suppress(Exception):  # each turn tries again, says why it failed, and answers without it
                providers.model_for(choice)
        connection.close()
        os.environ["CELERY_SKIP_CHECKS"] = "1"
        # Five lines from each worker on being root, with advice that names an option we don't have.
        warnings.filterwarnings("ignore", category=SecurityWarning)
        # And a paragraph, whenever Redis goes away, on a kind of task that we don't have.
        warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
        signals.setup_logging.connect(lambda **_: None, weak=False)  # Django's logging stays
        signals.worker_ready.connect(
            lambda **_: repeat(lambda: heartbeats.beat(role), every_s=heartbeats.BEAT_EVERY_S), weak=False
        )
        signals.worker_process_init.connect(lambda **_: background.report_counts(), weak=False)
        if pool is Processes:
            _keep_connections_between_jobs()
        if role == "tools":
            work.bulkheads = Bulkheads(concurrency)
        worker = current_app.Worker(
            queues=[role],
            hostname=f"{role}@{heartbeats.process_name()}",
            pool_cls=pool,
            consumer_cls=Consumer,
            concurrency=concurrency,
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        worker.start()
        raise SystemExit(worker.exitcode)
