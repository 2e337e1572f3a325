"""Who is calling a tool, how the governor refuses, and the trace of its steps."""

from dataclasses import dataclass
from typing import Any

from accounts.models import User
from agent.models import ToolCall, Turn
from approvals.models import Proposal
from approvals.operations.tool import viewer_of
from core.errors import Refusal


@dataclass(frozen=True)
class Caller:
    user: User
    entry_point: str  # agent, api, mcp, cli, page, or tool for a read made by another tool
    turn: Turn | None = None
    parent: ToolCall | None = None
    within: Proposal | None = None  # for a read made by a signed operation
    # From the model's side of a turn:
    call_id: str = ""
    invocation: str = ""
    model: str = ""
    invented: tuple[str, ...] = ()  # words in the arguments that look like pseudonyms and stand for nothing

    @property
    def ancestors(self) -> list[ToolCall]:
        """The calls within which this one is made, the nearest first."""
        found = [self.parent] if self.parent else []
        while found and found[-1].parent:
            found.append(found[-1].parent)
        return found

    @property
    def viewer(self) -> User:
        """Whose view of services applies."""
        if self.within:
            return viewer_of(self.within)
        return self.turn.viewer if self.turn and self.turn.conversation.shared else self.user


class Blocked(Refusal):
    """The governor's refusal. `reason` goes into the trace, so it never holds an argument's value."""

    def __init__(self, code: str, reason: str, detail: str = "") -> None:
        super().__init__(code, f"{reason} {detail}".strip())
        self.reason = reason


def step(name: str, code: str = "ok", reason: str = "") -> dict[str, Any]:
    """One line of a call's trace."""
    return {"step": name, "code": code, "reason": reason}
