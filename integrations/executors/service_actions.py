"""Carries out a restart, a rollback or a scaling. Only `approvals` may import this module."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from integrations.actions import Action, Rollback, Scale
from integrations.errors import IntegrationError
from integrations.executors.command import Command
from integrations.executors.http import Request
from integrations.executors.outcome import Outcome

if TYPE_CHECKING:
    from integrations.executors.kubernetes import Change

logger = logging.getLogger(__name__)

MAX_OUTPUT = 8 * 1024  # of each stream


def _executor(action: Action, *move: Any) -> "Command | Request | Change":
    if action.kubernetes:
        from integrations.executors import kubernetes  # loads lightkube

        if isinstance(action, Rollback):
            return kubernetes.Undo(action.kubernetes, *move)
        if isinstance(action, Scale):
            return kubernetes.Scaling(action.kubernetes, *move)
        return kubernetes.Restart(action.kubernetes)
    if call := action.http:
        return Request(call.method, call.url, call.headers, call.content)
    assert action.command
    return Command(action.command, action.cwd, action.env)


def execute(action: Action, *move: Any) -> Outcome:
    """Runs it once. Never raises and never retries.

    A command or request comes with its value filled in. For Kubernetes, `move` is from what, and to what.
    """
    try:
        outcome = _executor(action, *move).run(action.timeout_s, MAX_OUTPUT)
    except IntegrationError as error:
        return Outcome("failed", f"Nothing was {action.participle}. {error}")
    except Exception:
        logger.exception("The executor of a %s failed", action.noun)
        summary = f"The {action.noun} broke off with an unexpected error; see the worker's log."
        return Outcome("unknown", summary)
    if outcome.cut and action.http:  # a command's output marks its own gap
        outcome = replace(outcome, body=f"{outcome.body}\n[the rest is left out]")
    if outcome.status == "unknown" and not action.kubernetes:  # a rollout says itself how far it got
        outcome = replace(outcome, summary=f"{outcome.summary} It may have {action.participle} the service.")
    return outcome


def check(action: Action) -> str:
    """Says what could be proved without changing anything, or raises IntegrationError with the cure."""
    return _executor(action).check()


def fingerprints(action: Action | None) -> dict[str, str]:
    return Command(action.command, action.cwd, action.env).fingerprints() if action and action.command else {}
