"""Writes each step of a proposal to the audit log, and tells whoever is watching."""

from typing import Any

from approvals import hooks, queries, rules
from approvals.models import RAN, Proposal
from audit.recording import record
from core.web import live


def columns(proposal: Proposal) -> dict[str, Any]:
    """What files an audit entry under a proposal."""
    return {
        "target": proposal.target,
        "service": proposal.service.name if proposal.service else "",
        "incident": proposal.incident.id if proposal.incident else "",
        "proposal": proposal.pk,
    }


def resets(proposal: Proposal) -> list[dict[str, Any]]:
    return [
        {"user": str(one.user), "by": one.by and str(one.by), "kind": one.kind, "time": one.created_at}
        for one in queries.resets(proposal)
    ]


def note(event: str, proposal: Proposal, *, actor: str, **data: Any) -> None:
    """Each entry names everyone involved so far, so that it can be read alone."""
    tally = rules.tally(proposal)
    requesters, signatures = tally.requests, [one for one in tally.decisions if one.approved]
    # Once it has run, the signatures that counted at its start stay counted.
    if proposal.status not in RAN and event != "proposal.reviewed":
        for signature in signatures:
            if signature.not_counted != (why := tally.not_counted(signature)):
                signature.not_counted = why
                signature.save(update_fields=["not_counted"])
    counted = [one for one in signatures if not one.not_counted]
    approved_by = list(dict.fromkeys(str(one.user) for one in counted))
    record(
        event,
        actor=actor,
        **columns(proposal),
        **{
            "action": proposal.action,
            "arguments": proposal.arguments,
            "digest": proposal.digest,
            "requested_by": [str(requester) for requester in requesters],
            "withdrawn": [str(requester) for requester in requesters if requester.withdrawn],
            "approved_by": approved_by,
            "not_counted": sorted({str(signature.user) for signature in signatures} - set(approved_by)),
            "resets": resets(proposal),
            "rationale": "\n".join(signature.rationale for signature in counted),
            "break_glass": any(signature.break_glass for signature in signatures),
            "conversation": requesters[0].conversation,
            "invocation": requesters[0].invocation,
            **data,
        },
    )
    live.announce("proposals")
    hooks.proposal_changed.send(Proposal, proposal=proposal)
