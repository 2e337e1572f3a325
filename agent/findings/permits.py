"""Diagnosis reads many sources at once, and is no way round the governor's rules for any of them."""

from collections.abc import Collection
from functools import partial
from typing import Any

from accounts.models import User
from agent.governor import admission, policy
from agent.governor.request import Blocked
from agent.models import ToolState
from agent.tools import registry
from diagnosis.gathering.gatherer import Gatherer


def permit(
    user: User, viewer: User, states: dict[str, ToolState], name: str, arguments: dict[str, Any]
) -> None:
    """Raises Blocked if the tool's switch, its pin or the policy would stop this call."""
    tool = registry.tools[name]
    admission.check_state(tool, states.get(name))
    if policy.decide(user, viewer, tool, arguments) and not tool.is_write:
        raise Blocked("approval_required", f"The operator's policy wants a signature for {name}.")


def check_read(user: User, name: str, arguments: dict[str, Any]) -> None:
    try:
        permit(user, user, ToolState.objects.in_bulk([name]), name, arguments)
    except Blocked as blocked:
        blocked.status = 403
        raise


def gatherer_for(user: User, viewer: User, seconds: float, only: Collection[str] | None = None) -> Gatherer:
    return Gatherer(viewer, partial(permit, user, viewer, ToolState.objects.in_bulk()), seconds, only)
