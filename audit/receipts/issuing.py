"""Issues the signed account of one proposal."""

from django.utils import timezone

from audit import story
from audit.chain import Link, stamp
from audit.checkpoints import checkpointing
from audit.models import Entry
from audit.receipts.receipt_format import Receipt
from audit.recording import audited, record
from audit.signing import envelope, keys
from core.text import canonical, digest

# With the first entry's own columns, these fields of its data are what a signature covers.
SIGNED_FIELDS = ("action", "arguments", "title", "how", "facts", "evidence", "reason", "author", "expires_at")


def issue(proposal: int, *, actor: str) -> str:
    told = story.Story([Entry.of(link) for link in _proven_steps(proposal)])
    created = told.created
    receipt = Receipt(
        type="seconder-receipt-1",
        time=stamp(timezone.now()),
        proposal=proposal,
        action=created.data["action"],
        arguments=created.data["arguments"],
        requested_by=told.requesters,
        withdrawn=told.withdrawn,
        confirmed_by=[step.actor for step in told.confirmations],
        decisions=told.decisions,
        resets=told.resets,
        status=told.status,
        outcome=told.outcome,
        steps=told.plan,
        effect=told.latest("effect", None),
        digest=created.data["digest"],
        content=_content(created),
        entries=[step.link._asdict() for step in told.steps],
    )
    sealed = envelope.seal(receipt, keys.current())
    with audited():
        record("audit.receipt_issued", actor=actor, status=told.status, **story.columns_of(created))
    return sealed


def _proven_steps(proposal: int) -> list[Link]:
    """Read from the chain itself, up to its end, so that no forged entry is signed and none is left out."""
    start = story.beginning(proposal).seq
    try:
        proven = checkpointing.verify_recent(back_to=start, proposal=proposal).kept
    except envelope.Untrusted as damage:
        raise envelope.Untrusted(f"No receipt is signed over a damaged log. {damage}") from None
    return [link for link in proven if link.event.startswith(story.STEP_FAMILIES)]


def _content(created: Entry) -> str | None:
    content = {name: created.data.get(name) for name in SIGNED_FIELDS}
    content |= {"id": created.proposal, "target": created.target, "requested_by": created.actor}
    return canonical(content) if digest(content) == created.data["digest"] else None
