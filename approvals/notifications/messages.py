"""What a notification says. It is plain text, short enough for a pager, with the link before anyone's words."""

from dataclasses import dataclass
from typing import Literal

from django.conf import settings
from django.urls import reverse

from approvals import queries, rationales, rules
from approvals.models import Notification, Proposal, Status
from integrations.excerpts import one_line

Kind = Notification.Kind
Tone = Literal["info", "success", "warning", "failure"]

DEFAULT_ADDRESS = "http://127.0.0.1:8000"
MAX_LINE = 240
MAX_REASONS = 3  # of those who joined
ASKING = {
    Kind.PROPOSAL: "Needs a signature",
    Kind.REMINDER: "Still needs a signature",
    Kind.ESCALATION: "Nobody has answered",
}
_ENDINGS: dict[str, tuple[str, Tone]] = {
    Status.SUCCEEDED: ("Succeeded", "success"),
    Status.FAILED: ("Failed", "failure"),
    Status.UNKNOWN: ("Outcome unknown, to be settled", "failure"),
    Status.REJECTED: ("Refused", "info"),
    Status.EXPIRED: ("Expired unsigned", "warning"),
    Status.STALE: ("Went stale", "info"),
    Status.WITHDRAWN: ("Withdrawn", "info"),
}


@dataclass(frozen=True)
class Message:
    title: str
    link: str
    lines: list[str]
    tone: Tone = "info"


def _link(path: str) -> str:
    return f"{settings.SECONDER_URL or DEFAULT_ADDRESS}{path}"


def trial() -> Message:
    return Message("Test from Seconder", _link(reverse("proposals")), ["Nothing needs doing."])


def about(kind: Kind, proposal: Proposal, *, in_full: bool) -> Message:
    tone: Tone
    if kind == Kind.OUTCOME:
        headline, tone = _ENDINGS[proposal.status]
        lines = [proposal.outcome]
    elif kind == Kind.BREAK_GLASS:
        headline, tone = "Break-glass", "failure"
        alone = proposal.decisions.filter(break_glass=True)
        lines = [f"{one.user} acted alone: {one.rationale}" for one in alone]
        lines.append("It stays on the review list until someone else signs it off.")
    else:
        headline, tone = ASKING[kind], "failure" if kind == Kind.ESCALATION else "warning"
        if kind == Kind.ESCALATION and proposal.decisions.exists():
            headline = "Nobody else has signed"
        lines = _request(proposal)
    link = _link(proposal.get_absolute_url())
    if not in_full:
        return Message(f"{headline}: proposal #{proposal.pk}", link, ["Its service is restricted."], tone)
    # So that nobody's words can pass for a line of ours.
    return Message(f"{headline}: {proposal}", link, [one_line(line, MAX_LINE) for line in lines], tone)


def _request(proposal: Proposal) -> list[str]:
    tally = rules.tally(proposal)
    needed = tally.rules.quorum - len(tally.signers)
    asked_by = ", ".join(map(str, proposal.requesters.filter(withdrawn=False, prompted=False)))
    lines = [f"Expires at {proposal.expires_at:%H:%M} UTC. Signatures needed: {needed}. Asked by {asked_by}."]
    lines += tally.held_back.values()
    if refusal := queries.earlier_refusal(proposal):
        lines.append(
            f"{refusal.user} refused the same request in #{refusal.proposal_id}: {refusal.rationale}"
        )
    if any(item["warnings"] for item in proposal.evidence):
        lines.append("Warning: some of its evidence reads like instructions to an AI.")
    if proposal.service:
        lines.append(f"{proposal.service} is {proposal.service.condition}.")
    if incident := proposal.incident:
        lines.append(f"{incident.id} ({incident.severity}): {rationales.for_the_record(incident.title)}")
    if proposal.reason:
        lines.append(f"In the words of {proposal.author or proposal.requested_by}: {proposal.reason}")
    for joined in proposal.requesters.filter(withdrawn=False).exclude(reason="")[:MAX_REASONS]:
        lines.append(f"In the words of {joined.author or joined.user}: {joined.reason}")
    return lines
