"""A restored database does not know what happened after its backup, so nothing that it left open may go on."""

from django.utils import timezone

from approvals import endings, operations
from approvals.models import Effect, Execution, Notification, Proposal, Status
from approvals.operations.base import OutsideOperation
from core.models import Job


def end_unfinished(*, actor: str) -> tuple[int, int]:
    """Inside `audited()`. Returns how many proposals expired, and how many now have an unknown outcome."""
    pending = list(Proposal.objects.filter(status=Status.PENDING))
    for proposal in pending:
        why = "It was pending in the backup that was restored. Propose it afresh if it is still needed."
        endings.end(proposal, Status.EXPIRED, why, actor=actor)
    signed = Proposal.objects.filter(status__in=(Status.APPROVED, Status.RUNNING))
    Execution.objects.filter(proposal__in=signed).update(
        state=Job.State.DONE, effect=Effect.RAN, ended_at=timezone.now()
    )
    unfinished = list(signed)
    for proposal in unfinished:
        if isinstance(operation := operations.registry.get(proposal.action), OutsideOperation):
            operation.finish(proposal, None)
        why = "It was unfinished in the backup that was restored, so it may or may not have run. It is not retried."
        endings.end(proposal, Status.UNKNOWN, why, actor=actor)
    # A rehearsed restore must page nobody.
    Notification.objects.exclude(state=Job.State.DONE).delete()
    return len(pending), len(unfinished)
