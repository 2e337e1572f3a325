"""Writes each step of a proposal to the audit log, and tells whoever is watching."""

from typing import Any

from approvals import signals
from approvals.models import Proposal
from audit.recording import record
from core import live


def columns(proposal: Proposal) -> dict[str, Any]:
    """What files an audit entry under a proposal."""
    return {
        "target": proposal.target,
        "service": proposal.service.name if proposal.service else "",
        "incident": proposal.incident.id if proposal.incident else "",
        "proposal": proposal.pk,
    }


def note(event: str, proposal: Proposal, *, actor: str, **data: Any) -> None:
    """Each entry names everyone involved so far, so that it can be read alone."""
    requesters = list(proposal.requesters.select_related("user"))
    signatures = proposal.decisions.filter(approved=True).select_related("user")
    record(
        event,
        actor=actor,
        **columns(proposal),
        **{
            "action": proposal.action,
            "arguments": proposal.arguments,
            "digest": proposal.digest,
            "requested_by": [str(requester) for requester in requesters],
            "approved_by": [str(signature.user) for signature in signatures],
            "rationale": "\n".join(signature.rationale for signature in signatures),
            "break_glass": any(signature.break_glass for signature in signatures),
            "conversation": requesters[0].conversation,
            "invocation": requesters[0].invocation,
            **data,
        },
    )
    live.announce("proposals")
    signals.proposal_changed.send(Proposal, proposal=proposal)
