"""Runs cases in fresh processes that know the model's settings, and nothing else of this installation.

Settings are read once, at start-up, so only a new process is sure to have forgotten the real database and
broker. This module is imported there before Django is set up.
"""

import multiprocessing
import os
import signal
import tempfile
import threading
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import django

from core.errors import Refusal
from evals.case import Case
from evals.transcript import Transcript

INSTALLATION_PREFIXES = (
    "SECONDER_",
    "AGENT_",
    "DATABASE_",
    "REDIS_",
    "CELERY_",
    "LOKI_",
    "PROMETHEUS_",
    "KUBE",
    "OTEL_",
)
# An allow list, so that a new setting stays out of the sandbox unless it is added here.
MODEL_PREFIXES = (
    *("AGENT_MODEL", "AGENT_MAX_", "AGENT_PRICE_", "AGENT_RETRY_", "AGENT_CONTEXT_"),
    *("AGENT_TURN_TIMEOUT_S", "AGENT_SANITIZE_TOOL_OUTPUT"),
)


def environment(real: Mapping[str, str]) -> dict[str, str]:
    kept = {
        name: value
        for name, value in real.items()
        if name.startswith(MODEL_PREFIXES) or not name.startswith(INSTALLATION_PREFIXES)
    }
    return kept | {"DJANGO_SETTINGS_MODULE": "seconder.settings", "AGENT_AUTO_INVESTIGATE": "false"}


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _enter(folder: str, variables: dict[str, str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent gets it too, and ends this process
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    home = tempfile.mkdtemp(dir=folder)
    os.chdir(home)  # away from `.env`, which would put back what was taken out
    os.environ.clear()
    os.environ.update(variables, SECONDER_DATA_DIR=home)
    django.setup()


def _play(case: Case) -> Transcript:
    from evals import playing  # needs the models, which only now exist

    return playing.player().play(case)


def play(cases: Sequence[Case], *, jobs: int = 1) -> Generator[Transcript, None, None]:
    """In the order given."""
    others = set(multiprocessing.active_children())
    with tempfile.TemporaryDirectory(prefix="seconder-eval-") as folder:
        context = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(jobs, context, _enter, (folder, environment(os.environ))) as pool:
            try:
                for played in [pool.submit(_play, case) for case in cases]:
                    yield played.result()
            except BrokenProcessPool:
                raise Refusal(
                    "worker_lost", "The process that ran the cases stopped. Is memory short?"
                ) from None
            except BaseException:
                for child in set(multiprocessing.active_children()) - others:
                    child.kill()
                raise
