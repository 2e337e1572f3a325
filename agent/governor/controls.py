"""What an operator does to a tool: pin it, switch it off, and see how it stands."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Max, Q
from django.utils import timezone

from agent.models import ToolCall, ToolState
from agent.tools import registry
from agent.tools.tool import Tool
from approvals import endings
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
class Standing:
    tool: Tool
    state: ToolState
    use: Use

    @property
    def pin(self) -> str:
        return (
            "unpinned"
            if not self.state.pin
            else "pinned"
            if self.state.pin == self.tool.digest
            else "changed"
        )


def standings() -> list[Standing]:
    recent = ToolCall.objects.filter(tool__in=registry.tools, created_at__gt=timezone.now() - USE_WINDOW)
    counts = recent.values_list("tool").annotate(
        calls=Count("pk"),
        failed=Count("pk", filter=Q(status=ToolCall.Status.FAILED)),
        refused=Count("pk", filter=Q(status=ToolCall.Status.REFUSED)),
        last=Max("created_at"),
    )
    uses = {name: Use(*numbers) for name, *numbers in counts.order_by()}
    states = ToolState.objects.in_bulk()
    return [
        Standing(tool, states.get(name, ToolState(name=name)), uses.get(name, Use()))
        for name, tool in sorted(registry.tools.items())
    ]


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
    """Switching off also ends the tool's pending proposals, which a signature would otherwise still run."""
    with audited():
        state, _ = ToolState.objects.get_or_create(name=tool.name)
        if state.disabled != on:
            return
        state.disabled = not on
        state.save(update_fields=["disabled"])
        record("tool.enabled" if on else "tool.disabled", actor=actor, target=tool.name)
        if not on:
            for proposal in Proposal.objects.filter(action=tool.name, status=Status.PENDING):
                endings.go_stale(proposal, [f"{actor} switched {tool.name} off."], actor=actor)
