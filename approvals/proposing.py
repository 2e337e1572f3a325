"""Making, joining and withdrawing proposals. Nothing here runs anything."""

from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Q
from django.utils import timezone
from pydantic import ValidationError

from accounts.models import Role, User
from approvals import (
    endings,
    evidence,
    hindrances,
    history,
    occasion,
    operations,
    queries,
    rationales,
    rules,
    signals,
)
from approvals.models import REPEATABLE, Proposal, Status
from approvals.notifications import queueing
from approvals.operations.base import Plan
from audit.masking import mask_secrets
from audit.recording import audited
from core.errors import Conflict, Forbidden, Refusal
from core.text import digest, explain, shorten, storable
from incidents import health, readers

MAX_REASON = 2000


@dataclass(frozen=True)
class Origin:
    """The conversation that a proposal comes from."""

    conversation: str = ""
    invocation: str = ""
    author: str = ""  # the model that wrote the reason
    reads: list[evidence.Item] = field(default_factory=list)
    details: dict[str, str] = field(default_factory=dict)  # for the audit entry
    # Who opened the incident that the agent is investigating unasked. Their words steered it, so they may not sign.
    prompted_by: User | None = None


def outline(user: User, action: str, arguments: Any) -> Plan:
    """What proposing would freeze, if the request is one that this person may make. Changes nothing."""
    user.require(Role.ENGINEER)
    operation = operations.named(action)
    try:
        args = operation.Args.model_validate(storable(arguments), extra="forbid")
    except ValidationError as error:
        raise Refusal("schema_invalid", f"Bad arguments for {action}: {explain(error)}") from None
    planned = operation.plan(user, args)
    signals.proposal_asked.send(Proposal, user=user, action=action, arguments=planned.arguments)
    # Masked, the page would show one thing and the operation be given another; unmasked, the log would keep it.
    if mask_secrets(planned.arguments) != planned.arguments:
        raise Refusal("secret_argument", "An argument looks like a secret, which a proposal cannot hold.")
    return planned


def plan(user: User, action: str, arguments: Any) -> Plan:
    """The outline, unless another execution stands in its way."""
    planned = outline(user, action, arguments)
    if blockage := hindrances.blockage(draft(action, planned)):
        raise blockage
    return planned


def draft(action: str, planned: Plan) -> Proposal:
    """Unsaved, and as yet without evidence or requester."""
    return Proposal(
        action=action,
        arguments=planned.arguments,
        title=planned.title,
        target=planned.target,
        how=mask_secrets(planned.how),
        facts=planned.facts,
        expires_at=timezone.now() + timedelta(seconds=settings.PROPOSAL_TTL_S),
        service=planned.service,
        incident=planned.incident,
        request_key=digest([action, planned.arguments]),
        lock_key=hindrances.lock_key(operations.named(action), planned),
    )


def look_first(user: User, action: str, arguments: Any) -> None:
    """Asks after the target's health, which is slow, before the transaction that proposes."""
    if service := plan(user, action, arguments).service:
        health.refresh(service)


def propose(*, user: User, action: str, arguments: Any, reason: str) -> Proposal:
    """A person's own proposal."""
    look_first(user, action, arguments)
    return submit(user=user, action=action, arguments=arguments, reason=reason, origin=Origin())


def propose_afresh(pk: int, *, user: User) -> Proposal:
    """The same request on today's facts. The reason keeps its author, and the reads that it rests on."""
    old = queries.proposal(user, pk)
    if old.status not in REPEATABLE:
        raise Conflict(
            "not_repeatable", f"This is {old.status}, and only a stale or expired one is repeated."
        )
    items = map(evidence.Item.model_validate, old.evidence)
    origin = Origin(
        author=old.author or ("" if old.requested_by == user else old.requested_by.username),
        reads=[item for item in items if item.source == "conversation"],
        details={"repeats": f"#{old.pk}"},
    )
    look_first(user, old.action, old.arguments)
    reason = shorten(old.reason, MAX_REASON)  # masking may have lengthened it
    return submit(user=user, action=old.action, arguments=old.arguments, reason=reason, origin=origin)


def submit(*, user: User, action: str, arguments: Any, reason: str, origin: Origin) -> Proposal:
    """Freezes a new proposal, or joins the pending one for the same action and arguments."""
    if len(reason) > MAX_REASON:
        raise Refusal("invalid", f"A reason is at most {MAX_REASON:,} characters, not {len(reason):,}.")
    reason = rationales.for_the_record(reason)
    with audited():
        planned = plan(user, action, arguments)
        if planned.service and not planned.incident:
            planned = replace(planned, incident=occasion.behind(user, planned.service, origin.reads))
        proposal = draft(action, planned)
        same = Proposal.objects.filter(request_key=proposal.request_key, status=Status.PENDING)
        if pending := same.first():
            endings.end_if_out_of_date(pending)
            if pending.status == Status.PENDING:
                _join(pending, user, reason, origin)
                return pending
        proposal.evidence = evidence.gather(user, planned, origin.reads)
        if origin.conversation and readers.given_away(user, planned.service, reason):
            reason = evidence.LEFT_OUT
        proposal.reason, proposal.author, proposal.requested_by = reason, origin.author, user
        proposal.save()
        # From the row as stored, since a database may respell JSON, and it is the row that will be checked.
        proposal.refresh_from_db()
        proposal.digest = proposal.content_digest()
        proposal.save(update_fields=["digest"])
        proposal.requesters.create(user=user, conversation=origin.conversation, invocation=origin.invocation)
        if origin.prompted_by:
            proposal.requesters.create(user=origin.prompted_by, conversation=origin.conversation)
        content = proposal.signed_content()
        shown = {
            name: content[name]
            for name in ("title", "how", "facts", "evidence", "reason", "author", "expires_at")
        }
        history.note("proposal.created", proposal, actor=user.username, **shown, **origin.details)
        queueing.ask_for_signature(proposal)
    return proposal


def _join(proposal: Proposal, user: User, reason: str, origin: Origin) -> None:
    if proposal.requesters.filter(user=user, withdrawn=False).exists():
        return
    if proposal.decisions.filter(user=user).exists():
        raise Conflict(
            "already_signed", f"You have signed proposal {proposal}, so you cannot also ask for it."
        )
    place = {"conversation": origin.conversation, "invocation": origin.invocation}
    proposal.requesters.update_or_create(user=user, defaults={"withdrawn": False, **place})
    history.note("proposal.joined", proposal, actor=user.username, reason=reason, **place, **origin.details)


def withdraw(pk: int, *, user: User) -> Proposal:
    """Takes back one person's request. The proposal ends when nobody wants it any more."""
    with audited():
        proposal = queries.proposal(user, pk)
        wanting = proposal.requesters.filter(withdrawn=False)
        if not wanting.filter(user=user).exists():
            raise Forbidden("not_requester", "Only someone who asked for this can withdraw it.")
        rules.check_pending(proposal)
        wanting.filter(user=user).update(withdrawn=True)
        # The agent, having joined unasked, keeps nobody's proposal alive: whoever prompted it could then sign.
        if wanting.filter(Q(user__is_system=False) | Q(user=proposal.requested_by_id)).exists():
            history.note("proposal.left", proposal, actor=user.username)
        else:
            endings.end(
                proposal, Status.WITHDRAWN, f"{user} withdrew it. Nothing was run.", actor=user.username
            )
    return proposal
