"""A restored database does not know what happened after its backup, so nothing that it left open may go on."""

from approvals import endings, execution
from approvals.models import Execution, Notification, Proposal, Status
from core.models import Job


def end_unfinished(*, actor: str) -> tuple[int, int]:
    """Inside `audited()`. Returns how many proposals expired, and how many now have an unknown outcome."""
    pending = list(Proposal.objects.filter(status=Status.PENDING))
    for proposal in pending:
        why = "It was pending in the backup that was restored. Propose it afresh if it is still needed."
        endings.end(proposal, Status.EXPIRED, why, actor=actor)
    unfinished = list(Execution.objects.filter(proposal__status__in=(Status.APPROVED, Status.RUNNING)))
    for one in unfinished:
        why = "It was unfinished in the backup that was restored, so it may or may not have run."
        execution.abandon(one, why, actor=actor)
    # A rehearsed restore must page nobody.
    Notification.objects.exclude(state=Job.State.DONE).delete()
    return len(pending), len(unfinished)
