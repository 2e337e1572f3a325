"""Stores what people must be told. Reads no file and calls nobody, so it cannot fail or delay a decision."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from approvals.models import Notification, Proposal
from core.jobs import work

Kind = Notification.Kind


def is_set_up() -> bool:
    return bool(settings.NOTIFY_FILE or settings.NOTIFY_URLS)


def tell(kind: Kind, proposal: Proposal) -> None:
    if is_set_up():
        work.enqueue(Notification(kind=kind, proposal=proposal, about=proposal.status))


def ask_for_signature(proposal: Proposal) -> None:
    """The reminder and the escalation wait as rows, which the sweep publishes when they are due."""
    if not is_set_up():
        return
    tell(Kind.PROPOSAL, proposal)
    for kind, after_s in {
        Kind.REMINDER: settings.REMIND_AFTER_S,
        Kind.ESCALATION: settings.ESCALATE_AFTER_S,
    }.items():
        if 0 < after_s < settings.PROPOSAL_TTL_S:
            due_at = timezone.now() + timedelta(seconds=after_s)
            proposal.notifications.create(kind=kind, due_at=due_at, check_at=due_at)
