"""Carries out a restart. Only `approvals` may import this package."""

import logging
from typing import Protocol

from integrations.errors import IntegrationError
from integrations.executors import command, http, kubernetes
from integrations.executors.outcome import Outcome
from integrations.restart import Restart

__all__ = ["Outcome", "check", "execute"]

logger = logging.getLogger(__name__)


class _Executor(Protocol):
    """A module of this package. It raises IntegrationError only while it has changed nothing."""

    def execute(self, restart: Restart) -> Outcome: ...
    def check(self, restart: Restart) -> str: ...


_EXECUTORS: dict[str, _Executor] = {"command": command, "http": http, "kubernetes": kubernetes}


def execute(restart: Restart) -> Outcome:
    """Runs the restart once. Never raises and never retries."""
    try:
        return _EXECUTORS[restart.kind].execute(restart)
    except IntegrationError as error:
        return Outcome("failed", f"Nothing was restarted. {error}")
    except Exception:
        logger.exception("The %s executor broke", restart.kind)
        return Outcome("unknown", "The restart broke off with an unexpected error; see the worker's log.")


def check(restart: Restart) -> str:
    """Says what could be proved without restarting anything, or raises IntegrationError with the cure."""
    return _EXECUTORS[restart.kind].check(restart)
