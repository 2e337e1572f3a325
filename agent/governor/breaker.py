"""A circuit breaker for each read, shared by all workers through the database. Off unless asked for."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from agent.governor.request import Blocked
from agent.models import ToolCall, ToolState
from core import metrics


def admit(call: ToolCall) -> None:
    """Inside `audited()`, for a stored call. Lets it through, perhaps as the one trial, or refuses."""
    state, _ = ToolState.objects.get_or_create(name=call.tool)
    if state.opened_at:
        wait = timedelta(seconds=settings.AGENT_CIRCUIT_RESET_TIMEOUT_S)
        trial_running = state.trial and ToolCall.objects.filter(pk=state.trial, status="running").exists()
        if trial_running or timezone.now() < state.opened_at + wait:
            raise Blocked(
                "circuit_open",
                f"{call.tool} keeps failing, so it is rested for {wait.total_seconds():g} s at a time "
                "(AGENT_CIRCUIT_RESET_TIMEOUT_S).",
            )
        state.trial = call.pk
        state.save(update_fields=["trial"])
    call.breaker_round = state.round


def report(call: ToolCall, *, worked: bool | None) -> None:
    """Inside `audited()`. `worked` is None when the call says nothing about the tool's health."""
    state = ToolState.objects.get(name=call.tool)
    was_trial = state.trial == call.pk
    if state.round != call.breaker_round or (worked is None and not was_trial):
        return
    if worked:
        state.failures, state.opened_at, state.trial = 0, None, None
    else:
        state.failures += 1
        if was_trial or state.failures >= settings.AGENT_CIRCUIT_FAILURE_THRESHOLD:
            state.opened_at, state.trial, state.round = timezone.now(), None, state.round + 1
            metrics.BREAKER_OPENINGS.add(call.tool)
    state.save(update_fields=["failures", "opened_at", "trial", "round"])
