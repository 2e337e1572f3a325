"""After `worse`, the agent proposes undoing the run. It takes signatures like any other proposal."""

from accounts.actions import system_user
from approvals import operations, proposing
from approvals.models import PLAN, Proposal, Watch
from approvals.operations.base import Json
from core.errors import Refusal


def _undoing(proposal: Proposal) -> list[Json]:
    """One step for each action and service, which puts back what was there before the first."""
    steps: dict[tuple[str, int | None], Json] = {}
    last: dict[tuple[str, int | None], Json] = {}
    for run in proposal.executions.filter(acted=True).order_by("step"):
        step, operation = proposal.steps[run.step - 1], operations.registry.get(run.action)
        last[run.action, run.service_id] = step.arguments
        steps.setdefault((run.action, run.service_id), (operation and operation.way_back(step)) or {})
    undoing = ((key[0], arguments) for key, arguments in steps.items() if arguments not in ({}, last[key]))
    return [{"action": action, "arguments": arguments} for action, arguments in undoing][::-1]


class WayBack:
    """Made outside any transaction, since it asks outside."""

    def __init__(self, proposal: Proposal) -> None:
        self.proposal, self.prepared = proposal, None
        self.why_not = "Seconder knows no way back from it."
        if steps := _undoing(proposal):
            self.user = system_user(proposal.service.owner if proposal.service else None)
            self.asked = steps[0] if len(steps) == 1 else {"action": PLAN, "arguments": {"steps": steps}}
            try:
                self.prepared = proposing.prepare(self.user, **self.asked)
            except Refusal as refusal:
                self.why_not = f"The way back cannot be proposed: {refusal}"

    def offer(self, watch: Watch, detail: str) -> str:
        """Inside `audited()`. Says what was proposed, or why nothing was."""
        if not self.prepared:
            return self.why_not
        # Whoever asked for the run could otherwise undo it alone.
        origin = proposing.Origin(prompters=[one.user for one in self.proposal.requesters.all()])
        reason = f"Things got worse after proposal #{self.proposal.pk}. {detail}"[: proposing.MAX_REASON]
        try:
            made = proposing.submit(
                user=self.user, **self.asked, reason=reason, origin=origin, prepared=self.prepared
            )
        except Refusal as refusal:
            return f"The way back cannot be proposed: {refusal}"
        Watch.objects.filter(pk=watch.pk).update(way_back=made)
        return f"The way back waits for a signature: proposal {made}."
