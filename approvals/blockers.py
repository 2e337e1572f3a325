"""What holds up a proposal for now, whoever would sign it: a freeze, another execution, a cool-down."""

import math
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from approvals import operations, rules
from approvals.models import HOLDING, Execution, Freeze, Proposal, Status
from core.errors import Conflict
from core.text import digest
from incidents.models import Service
from incidents.queries import named_among

SERVICE_LOCK = "service:"


def _locked_services(proposal: Proposal) -> list[Service]:
    steps = filter(operations.changes_services, proposal.steps)
    return [service for step in steps for service in operations.services_of(step)]


def lock_key(proposal: Proposal) -> str:
    if services := _locked_services(proposal):
        return f"{SERVICE_LOCK}{services[0].name}"
    return f"{proposal.action}:{digest(proposal.arguments)}"


def _locks(proposal: Proposal) -> set[str]:
    return {
        proposal.lock_key,
        *(f"{SERVICE_LOCK}{service.name}" for service in _locked_services(proposal)),
        *(f"{step.action}:{digest(step.arguments)}" for step in proposal.steps),
    }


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
    """A plan or a team's tool may touch several services, of which a proposal is filed under one."""
    frozen = set(Freeze.objects.exclude(service=None).values_list("service__name", flat=True))
    named = named_among(frozen, proposal.arguments) if frozen else set()
    touched = rules.services_of(proposal) if frozen else []
    applies = Q(service=None) | Q(service__in=touched) | Q(service__name__in=named)
    return Freeze.objects.filter(applies).first()


def _cool_down(proposal: Proposal) -> Conflict | None:
    steps = [step for step in proposal.steps if step.service and operations.changes_services(step)]
    if not steps:
        return None
    now, pause = timezone.now(), timedelta(seconds=rules.rules_for(proposal).cooldown_s)
    alike = Q(*(Q(service=step.service, action=step.action) for step in steps), _connector=Q.OR)
    last = Execution.objects.filter(alike, acted=True, ended_at__gt=now - pause).order_by("ended_at").last()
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
