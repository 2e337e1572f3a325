"""How a proposal ends, and the two ways in which it ends with nobody's decision."""

import logging
from typing import Any

from django.utils import timezone

from approvals import history, hooks, notifying, operations
from approvals.models import RAN, Execution, Proposal, Status
from approvals.operations.base import Json, LocalOperation
from audit.recording import SCHEDULER, audited
from core import metrics
from core.text import storable
from incidents.models import Service
from masking import mask_secrets

logger = logging.getLogger(__name__)


def end(
    proposal: Proposal, status: Status, outcome: str, *, actor: str, event: str = "", **data: Any
) -> None:
    proposal.status = status
    proposal.outcome = mask_secrets(storable(outcome))
    proposal.ended_at = timezone.now()
    proposal.save(update_fields=["status", "outcome", "output", "ended_at"])
    metrics.PROPOSALS.add(status)
    event = event or f"{'action' if status in RAN else 'proposal'}.{status}"
    history.note(event, proposal, actor=actor, outcome=proposal.outcome, **data)
    notifying.tell(notifying.OUTCOME, proposal)


def _services_gone(proposal: Proposal) -> list[str]:
    # What a retired service leaves behind in Seconder, such as an open incident, can still be tidied up.
    is_local = all(isinstance(operations.named(step.action), LocalOperation) for step in proposal.steps)
    found, then = [], {pk: name for name, pk in proposal.service_ids.items()}
    for service in Service.objects.filter(pk__in=then):
        if service.name != then[service.pk]:
            found.append(f"The service {then[service.pk]} was renamed.")
        elif service.retired_at and not (is_local and service.retired_at < proposal.created_at):
            found.append(f"The service {service} was retired.")
    return found


def staleness(proposal: Proposal, seen: Json | None = None, at: Execution | None = None) -> list[str]:
    """Why what was shown is no longer what would run, from the step of execution `at` on.

    `seen` holds facts of that step that were just asked for outside.
    """
    first, carried = (at.step, at.carried) if at else (1, {})
    if proposal.digest != proposal.content_digest():
        return ["The stored proposal no longer matches its digest."]
    if gone := [step.action for step in proposal.steps if step.action not in operations.registry]:
        return [f"The action {gone[0]} no longer exists."]
    if found := _services_gone(proposal) or [why for check in hooks.on_recheck if (why := check(proposal))]:
        return found
    for step in proposal.steps[first - 1 :]:
        operation = operations.named(step.action)
        then = step.facts | carried.get(str(step.number), {})
        now = operation.facts(step) | (seen if seen and step.number == first else {})
        place = f"Step {step.number}: " if proposal.is_plan else ""
        found += [place + difference for difference in operation.differences(then, now)]
    return found


def go_stale(proposal: Proposal, differences: list[str], *, actor: str) -> None:
    end(proposal, Status.STALE, " ".join([*differences, "Nothing was run."]), actor=actor)


def end_if_out_of_date(proposal: Proposal) -> None:
    """Ends a pending proposal that has expired or gone stale."""
    if proposal.status != Status.PENDING:
        return
    if proposal.expires_at <= timezone.now():
        end(proposal, Status.EXPIRED, "It was not signed in time. Nothing was run.", actor=SCHEDULER)
    elif differences := staleness(proposal):
        go_stale(proposal, differences, actor=SCHEDULER)


def expire_overdue() -> None:
    overdue = Proposal.objects.filter(status=Status.PENDING, expires_at__lte=timezone.now())
    for pk in overdue.values_list("pk", flat=True):
        with audited():
            end_if_out_of_date(Proposal.objects.get(pk=pk))


def end_stale() -> None:
    """Looks without the lock, which is taken only for a proposal that seems stale."""
    for proposal in Proposal.objects.filter(status=Status.PENDING).select_related("service"):
        try:
            if staleness(proposal):
                with audited():
                    end_if_out_of_date(Proposal.objects.get(pk=proposal.pk))
        except Exception:  # one operation's fault must not keep the others' proposals alive
            logger.exception("Could not tell whether proposal %s is stale", proposal.pk)
