"""Notifications about proposals: their events, who hears them, what they say, and when they are obsolete."""

from functools import cached_property
from typing import Any

from django.conf import settings

from approvals import history, queries, rules
from approvals.models import Effect, Proposal, Status, Watch
from approvals.review.evidence import cautions_in
from audit import people, rationales
from incidents.alerts import flapping
from integrations.excerpts import one_line
from notifications.subjects import Audience, Message, Subject, Tone, queue

PROPOSAL, REMINDER, ESCALATION = "proposal", "reminder", "escalation"
OUTCOME, EFFECT, BREAK_GLASS = "outcome", "effect", "break_glass"
MAX_LINE = 240
MAX_REASONS = 3  # of those who joined
_UNHEARD = "No channel is set to hear of this service's proposals, so nobody was told."
_ASKING = {
    PROPOSAL: "Needs a signature",
    REMINDER: "Still needs a signature",
    ESCALATION: "Nobody has answered",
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
_EFFECTS: dict[str, tuple[str, Tone]] = {
    Effect.HELPED: ("It helped", "success"),
    Effect.NO_CHANGE: ("It changed nothing", "warning"),
    Effect.WORSE: ("Things are worse", "failure"),
    Effect.UNCLEAR: ("Its effect is unclear", "warning"),
}


def is_automatic(proposal: Proposal) -> bool:
    """The agent made it unasked, and no person has joined it."""
    return not proposal.requesters.filter(user__is_system=False, prompted=False).exists()


def _is_routine(proposal: Proposal) -> bool:
    return proposal.action == "resolve_incident" and is_automatic(proposal)


def _is_repeat(proposal: Proposal) -> bool:
    """The same request went stale a short while ago, as it does at each turn of a flapping service."""
    same = Proposal.objects.filter(
        service=proposal.service_id, request_key=proposal.request_key, status=Status.STALE
    )
    return same.filter(ended_at__gt=proposal.created_at - flapping.WINDOW).exists()


def tell(kind: str, proposal: Proposal) -> None:
    """Nobody hears of an automatic proposal to resolve, nor that an unsigned automatic one went stale."""
    lapsed = proposal.status == Status.STALE and is_automatic(proposal) and not proposal.decisions.exists()
    if kind == BREAK_GLASS or not (lapsed or _is_routine(proposal)):
        queue(kind, proposal, status=proposal.status)


def on_first_person(proposal: Proposal) -> None:
    """Someone has joined an automatic proposal, so what was held back is sent."""
    if proposal.action == "resolve_incident":
        ask_for_signature(proposal)
    elif _is_repeat(proposal):
        tell(PROPOSAL, proposal)


def ask_for_signature(proposal: Proposal) -> None:
    """An automatic repeat is announced only by its reminder, once it has lasted that long."""
    if _is_routine(proposal):
        return
    reminds = 0 < settings.REMIND_AFTER_S < settings.PROPOSAL_TTL_S
    if not (reminds and is_automatic(proposal) and _is_repeat(proposal)):
        tell(PROPOSAL, proposal)
    for kind, after_s in ((REMINDER, settings.REMIND_AFTER_S), (ESCALATION, settings.ESCALATE_AFTER_S)):
        if 0 < after_s < settings.PROPOSAL_TTL_S:
            queue(kind, proposal, after_s=after_s)


class ProposalSubject(Subject):
    events = [*_ASKING, OUTCOME, EFFECT, BREAK_GLASS]

    @cached_property
    def proposal(self) -> Proposal:
        return Proposal.objects.get(pk=self.notification.subject_id)

    def is_obsolete(self) -> bool:
        """An unknown outcome that was settled since has a message of its own."""
        kind, status = self.notification.kind, self.proposal.status
        if kind in _ASKING:
            return status != Status.PENDING
        return kind == OUTCOME and self.notification.subject_status not in ("", status)

    def audience(self) -> Audience:
        """The teams that own its service or sign for it. Every team hears of a break-glass."""
        kind, service = self.notification.kind, self.proposal.service
        owner = [service.owner.name] if service and service.owner else []
        return Audience(
            teams=None if kind == BREAK_GLASS else [*owner, *rules.rules_for(self.proposal).teams],
            restricted_to=owner if service and service.restricted else None,
            if_unheard=_UNHEARD if kind == PROPOSAL else "",
        )

    def audit_columns(self) -> dict[str, Any]:
        return history.columns(self.proposal)

    def message(self, *, in_full: bool) -> Message:
        kind, proposal = self.notification.kind, self.proposal
        tone: Tone
        if kind == OUTCOME:
            headline, tone = _ENDINGS[proposal.status]
            lines = [proposal.outcome]
            if (
                not proposal.effect
                and Watch.objects.filter(proposal=proposal).exclude(ran_until=None).exists()
            ):
                lines.append("Whether it helps is not known yet. Seconder is watching.")
        elif kind == EFFECT:
            headline, tone = _EFFECTS[proposal.effect]
            lines = [proposal.effect_detail]
        elif kind == BREAK_GLASS:
            headline, tone = "Break-glass", "failure"
            alone = proposal.decisions.filter(break_glass=True)
            lines = [f"{one.user} acted alone: {one.rationale}" for one in alone]
            lines.append("It stays on the review list until someone else signs it off.")
        else:
            headline, tone = _ASKING[kind], "failure" if kind == ESCALATION else "warning"
            if kind == ESCALATION and proposal.decisions.exists():
                headline = "Nobody else has signed"
            lines = _request(proposal)
        path = proposal.get_absolute_url()
        if not in_full:
            return Message(f"{headline}: proposal #{proposal.pk}", path, ["Its service is restricted."], tone)
        # One line each, so that nobody's words can pass for a line of ours.
        return Message(f"{headline}: {proposal}", path, [one_line(line, MAX_LINE) for line in lines], tone)


def _request(proposal: Proposal) -> list[str]:
    tally = rules.tally(proposal)
    needed = tally.rules.quorum - len(tally.signers)
    asking = proposal.requesters.filter(withdrawn=False, prompted=False)
    asked_by = people.requesters((one.user.username, False) for one in asking)
    lines = [f"Expires at {proposal.expires_at:%H:%M} UTC. Signatures needed: {needed}. Asked by {asked_by}."]
    lines += tally.held_back.values()
    lines += [f"Caution: {caution}" for caution in cautions_in(proposal)[:MAX_REASONS]]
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
        lines.append(_quoted(proposal.reason, proposal.author or proposal.requested_by.username))
    for joined in proposal.requesters.filter(withdrawn=False).exclude(reason="")[:MAX_REASONS]:
        lines.append(_quoted(joined.reason, joined.author or joined.user.username))
    return lines


def _quoted(reason: str, author: str) -> str:
    return f"In the words of {people.display_name(author)}: {reason}"
