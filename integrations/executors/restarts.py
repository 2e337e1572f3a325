"""Carries out a restart. Only `approvals` may import this module."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING

from integrations.errors import IntegrationError
from integrations.executors.command import Command
from integrations.executors.http import Request
from integrations.executors.outcome import Outcome
from integrations.restart import Restart

if TYPE_CHECKING:
    from integrations.executors.kubernetes import Rollout

logger = logging.getLogger(__name__)

MAX_OUTPUT = 8 * 1024  # of each stream


def _executor(restart: Restart) -> "Command | Request | Rollout":
    if restart.kubernetes:
        from integrations.executors.kubernetes import Rollout  # loads lightkube

        return Rollout(restart.kubernetes)
    if call := restart.http:
        return Request(call.method, call.url, call.headers, call.content)
    assert restart.command
    return Command(restart.command, restart.cwd, restart.env)


def execute(restart: Restart) -> Outcome:
    """Runs the restart once. Never raises and never retries."""
    try:
        outcome = _executor(restart).run(restart.timeout_s, MAX_OUTPUT)
    except IntegrationError as error:
        return Outcome("failed", f"Nothing was restarted. {error}")
    except Exception:
        logger.exception("A restart's executor failed")
        return Outcome("unknown", "The restart broke off with an unexpected error; see the worker's log.")
    if outcome.cut and restart.http:  # a command's output marks its own gap
        outcome = replace(outcome, body=f"{outcome.body}\n[the rest is left out]")
    if outcome.status == "unknown" and not restart.kubernetes:  # a rollout says itself how far it got
        outcome = replace(outcome, summary=f"{outcome.summary} It may have restarted the service.")
    return outcome


def check(restart: Restart) -> str:
    """Says what could be proved without restarting anything, or raises IntegrationError with the cure."""
    return _executor(restart).check()


def fingerprints(restart: Restart | None) -> dict[str, str]:
    return (
        Command(restart.command, restart.cwd, restart.env).fingerprints()
        if restart and restart.command
        else {}
    )
