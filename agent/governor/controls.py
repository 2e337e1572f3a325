"""What an operator does to a tool: pin it, switch it off, and see its state and use."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Max, Q
from django.utils import timezone

from accounts.models import User
from agent.governor import admission, policy
from agent.governor.request import Blocked
from agent.models import ToolCall, ToolState
from agent.tools import availability, registry
from agent.tools.tool import BUILT_IN, Tool
from approvals import transitions
from approvals.models import Proposal, Status
from audit.recording import audited, record

USE_WINDOW = timedelta(days=7)


@dataclass(frozen=True)
class Use:
    calls: int = 0
    failed: int = 0
    refused: int = 0
    last: datetime | None = None


@dataclass(frozen=True)
class ToolSummary:
    tool: Tool
    state: ToolState
    use: Use
    proposals: int  # includes those made on a form, which have no tool call
    pending: int  # the proposals that switching it off would end

    @property
    def pin(self) -> str:
        if not self.state.pin:
            return "unpinned"
        return "pinned" if self.state.pin == self.tool.digest else "changed"

    @property
    def wants_a_pin(self) -> bool:
        """A built-in tool changes only with Seconder itself."""
        return not self.state.pin and self.tool.source != BUILT_IN


def summaries() -> list[ToolSummary]:
    """A team's own tools first."""
    since = timezone.now() - USE_WINDOW
    recent = ToolCall.objects.filter(tool__in=registry.tools, created_at__gt=since)
    counts = recent.values_list("tool").annotate(
        calls=Count("pk"),
        failed=Count("pk", filter=Q(status=ToolCall.Status.FAILED)),
        refused=Count("pk", filter=Q(status=ToolCall.Status.REFUSED)),
        last=Max("created_at"),
    )
    uses = {name: Use(*numbers) for name, *numbers in counts.order_by()}
    proposed = dict(
        Proposal.objects.filter(created_at__gt=since).values_list("action").annotate(Count("pk")).order_by()
    )
    pending = Counter(Proposal.objects.filter(status=Status.PENDING).values_list("action", flat=True))
    states = ToolState.objects.in_bulk()
    return [
        ToolSummary(
            tool,
            states.get(name, ToolState(name=name)),
            uses.get(name, Use()),
            proposed.get(name, 0),
            pending[name],
        )
        for name, tool in sorted(registry.tools.items(), key=lambda one: (one[1].source == BUILT_IN, one[0]))
    ]


def offered(user: User) -> list[Tool]:
    """The tools that this person may call. The governor says why not of any other."""
    states = ToolState.objects.in_bulk()
    allowed = []
    for _, tool in sorted(registry.tools.items()):
        try:
            admission.check_state(tool, states.get(tool.name))
            policy.check_person(user, tool)
        except Blocked:
            continue
        allowed.append(tool)
    return allowed


def usable(user: User, viewer: User) -> list[Tool]:
    """The tools that a model is shown, and that the chat completes: those of `offered` that could work."""
    allowed = [tool for tool in offered(user) if not policy.always_denies(user, viewer, tool)]
    return availability.set_up(allowed, viewer)


def pin(tool: Tool, *, actor: str) -> bool:
    """False when it was already pinned as it is."""
    with audited():
        state, _ = ToolState.objects.get_or_create(name=tool.name)
        if state.pin == tool.digest:
            return False
        record("tool.pinned", actor=actor, target=tool.name, before=state.pin, after=tool.digest)
        state.pin = tool.digest
        state.save(update_fields=["pin"])
    return True


def switch(tool: Tool, *, on: bool, actor: str) -> None:
    """Switching off also ends the tool's pending proposals. `approval.recheck` stops one that is signed."""
    with audited():
        state, _ = ToolState.objects.get_or_create(name=tool.name)
        if state.disabled != on:
            return
        state.disabled = not on
        state.save(update_fields=["disabled"])
        record("tool.enabled" if on else "tool.disabled", actor=actor, target=tool.name)
        if not on:
            for proposal in Proposal.objects.filter(action=tool.name, status=Status.PENDING):
                transitions.go_stale(proposal, [f"{actor} switched {tool.name} off."], actor=actor)
