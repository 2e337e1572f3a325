"""Step 5: a turn's budgets, and rate limits. Both count rows, so every process sees the same numbers."""

from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from agent.governor import policy
from agent.governor.request import Blocked, Caller
from agent.models import ToolCall, Turn
from agent.tools.manifest import RateLimit
from agent.tools.tool import Tool
from audit.recording import audited

WINDOW = timedelta(minutes=1)
MAX_NESTING = 3
MAX_INNER_CALLS = 100


def overspent(turn: Turn) -> str:
    """Which of its budgets for the model a turn has used up, or ""."""
    if turn.input_tokens + turn.output_tokens >= settings.AGENT_MAX_TURN_TOKENS:
        return f"This turn has used its {settings.AGENT_MAX_TURN_TOKENS:,} tokens (AGENT_MAX_TURN_TOKENS)."
    cost = turn.input_tokens * settings.AGENT_PRICE_INPUT + turn.output_tokens * settings.AGENT_PRICE_OUTPUT
    if cost / 1_000_000 >= settings.AGENT_MAX_TURN_COST:
        return f"This turn has spent its {settings.AGENT_MAX_TURN_COST:g} (AGENT_MAX_TURN_COST)."
    return ""


def check_budget(caller: Caller) -> None:
    if caller.parent:
        if len(caller.ancestors) > MAX_NESTING or caller.parent.children.count() >= MAX_INNER_CALLS:
            limit = f"A tool may make {MAX_INNER_CALLS} calls of its own, nested {MAX_NESTING} deep."
            raise Blocked("budget_exceeded", limit)
    elif caller.turn:
        made = caller.turn.calls.filter(parent=None, created_at__gte=caller.turn.started_at or timezone.now())
        if made.count() >= settings.AGENT_MAX_TOOL_CALLS:
            limit = (
                f"This turn has made its {settings.AGENT_MAX_TOOL_CALLS} tool calls (AGENT_MAX_TOOL_CALLS)."
            )
            raise Blocked("budget_exceeded", limit, "Answer from what you have.")
        if limit := overspent(caller.turn):
            raise Blocked("budget_exceeded", limit, "Answer from what you have.")


def _check_rate(call: ToolCall, recent: QuerySet[ToolCall], limit: RateLimit, setting: str) -> None:
    if limit.per_user and recent.filter(user=call.user).count() >= limit.per_user:
        raise Blocked("rate_limited", f"You have made {limit.per_user} calls in a minute ({setting}).")
    # Automatic investigations count apart, so that a storm cannot use up people's allowance.
    alike = recent.filter(user__is_system=call.user.is_system)
    for team in call.user.teams.all():
        if limit.per_team and alike.filter(user__teams=team).count() >= limit.per_team:
            raise Blocked(
                "rate_limited", f"Team {team} has made {limit.per_team} calls in a minute ({setting})."
            )


def admit(call: ToolCall, tool: Tool) -> None:
    """Where a rate limit applies, counts and stores the call in one transaction, so that none slips past."""
    overall, own = policy.current().rate_limit, tool.manifest.rate_limit
    if overall == own == RateLimit():
        return
    with audited():
        recent = ToolCall.objects.filter(created_at__gt=timezone.now() - WINDOW)
        recent = recent.exclude(status=ToolCall.Status.REFUSED)
        _check_rate(call, recent, overall, "rate_limit in AGENT_POLICY_FILE")
        _check_rate(call, recent.filter(tool=tool.name), own, f"rate_limit in the manifest of {tool.name}")
        call.save()
