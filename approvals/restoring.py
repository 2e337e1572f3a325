"""A restored database does not know what happened after its backup, so nothing that it left open may go on."""

from datetime import datetime

from approvals import execution, transitions
from approvals.freezes import freezing
from approvals.models import Execution, Freeze, Notification, Proposal, Status
from core.models import Job
from core.text import shorten


def end_unfinished(*, actor: str) -> tuple[int, int]:
    """Inside `audited()`. Returns how many proposals expired, and how many now have an unknown outcome."""
    pending = list(Proposal.objects.filter(status=Status.PENDING))
    for proposal in pending:
        why = "It was pending in the backup that was restored. Propose it afresh if it is still needed."
        transitions.end(proposal, Status.EXPIRED, why, actor=actor)
    unfinished = list(Execution.objects.filter(proposal__status__in=(Status.APPROVED, Status.RUNNING)))
    for one in unfinished:
        why = "It was unfinished in the backup that was restored, so it may or may not have run."
        execution.abandon(one, why, actor=actor)
    # A rehearsed restore must page nobody.
    Notification.objects.exclude(state=Job.State.DONE).delete()
    return len(pending), len(unfinished)


def freeze_for_review(made_at: datetime, *, actor: str) -> None:
    """Inside `audited()`. Replaces an earlier freeze on everything, so that only an admin can lift it."""
    reason = (
        f"Restored from a backup of {made_at:%Y-%m-%d %H:%M} UTC. Before lifting this, an admin must repeat "
        "any later change to people, roles, passwords, tokens, services, tools and freezes."
    )
    if earlier := Freeze.objects.filter(service=None).first():
        reason += f" {earlier.set_by} had already frozen writes: {shorten(earlier.reason, 1000)}"
        freezing.remove(earlier, actor=actor)
    freezing.impose(None, reason, actor=actor)
