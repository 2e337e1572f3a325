"""What holds up a proposal for now, whoever would sign it: a freeze, another execution, a cool-down."""

import math
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from approvals import operations, rules
from approvals.models import HOLDING, Effect, Execution, Freeze, Proposal, Status
from approvals.operations.base import Operation, OutsideOperation, Plan
from core.errors import Conflict
from core.text import digest
from incidents.queries import named_among

SERVICE_LOCK = "service:"


def lock_key(operation: Operation, planned: Plan) -> str:
    if isinstance(operation, OutsideOperation) and operation.is_write and planned.service:
        return f"{SERVICE_LOCK}{planned.service.name}"
    return f"{operation.name}:{digest(planned.arguments)}"


def _locks(proposal: Proposal) -> set[str]:
    others = rules.services_of(proposal) if proposal.lock_key.startswith(SERVICE_LOCK) else []
    return {proposal.lock_key, *(f"{SERVICE_LOCK}{service.name}" for service in others)}


def lock_conflict(proposal: Proposal) -> Conflict | None:
    """Only one execution runs on a service at a time. This blocker alone also refuses a new proposal."""
    locks, holding = _locks(proposal), Proposal.objects.filter(status__in=HOLDING).select_related("service")
    if other := next((one for one in holding.defer("evidence") if locks & _locks(one)), None):
        # One that is filed under another service may be hidden from whoever reads this.
        name = other if other.service_id == proposal.service_id else f"#{other.pk}"
        waits = "ended with an unknown outcome: an approver must settle it first"
        return Conflict(
            "busy", f"Proposal {name} {waits if other.status == Status.UNKNOWN else 'is under way'}."
        )
    return None


def freeze_on(proposal: Proposal) -> Freeze | None:
    """A team's tool may name several services, of which a proposal is filed under one."""
    frozen = set(Freeze.objects.exclude(service=None).values_list("service__name", flat=True))
    named = named_among(frozen, proposal.arguments) if frozen else set()
    applies = Q(service=None) | Q(service=proposal.service_id) | Q(service__name__in=named)
    return Freeze.objects.filter(applies).first()


def _cool_down(proposal: Proposal) -> Conflict | None:
    operation = operations.registry.get(proposal.action)
    if not (operation and operation.cools_down and proposal.service):
        return None
    now, pause = timezone.now(), timedelta(seconds=rules.rules_for(proposal).cooldown_s)
    runs = Execution.objects.filter(proposal__request_key=proposal.request_key, ended_at__gt=now - pause)
    last = runs.filter(effect__in=[Effect.RAN, Effect.HELPED]).order_by("ended_at").last()
    if not (last and last.ended_at):
        return None
    until = last.ended_at + pause
    return Conflict(
        "cooling_down",
        f"Proposal #{last.proposal_id} has just run. The cool-down ends at {until:%H:%M:%S} UTC, in "
        f"{math.ceil((until - now).total_seconds())} s; sign then. `approval: {{cooldown_s}}` sets it.",
    )


def blocker(proposal: Proposal) -> Conflict | None:
    """The refusal that any signature would meet just now. The proposal stays pending."""
    if freeze := freeze_on(proposal):
        return Conflict("frozen", f"{freeze}, by {freeze.set_by}: {freeze.reason}")
    return lock_conflict(proposal) or _cool_down(proposal)
