"""Making, joining and withdrawing proposals. Nothing here runs anything."""

from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from accounts.models import Role, User
from approvals import blockers, history, hooks, notifying, operations, queries, rules, transitions
from approvals.effects import schedule
from approvals.models import PLAN, REPEATABLE, Proposal, Status, Steerer
from approvals.operations.base import Json, Known, Plan
from approvals.review import briefing, cautions, evidence
from audit import rationales
from audit.recording import audited
from core.errors import Conflict, Forbidden, Refusal
from core.text import digest, shorten
from incidents import health, readers
from incidents.alerts.queries import posters
from incidents.models import Incident
from masking import mask_secrets

MAX_REASON = 2000


@dataclass(frozen=True)
class Origin:
    """The conversation that a proposal comes from."""

    conversation: str = ""
    invocation: str = ""
    author: str = ""  # the model that wrote the reason
    reads: list[evidence.Item] = field(default_factory=list)
    details: dict[str, str] = field(default_factory=dict)  # for the audit entry
    incident: Incident | None = None  # that the conversation is about
    # Whose words the model had read, and what kind.
    steerers: list[tuple[User, str]] = field(default_factory=list)
    prompters: list[User] = field(default_factory=list)  # whose request the agent follows up, unasked


@dataclass(frozen=True)
class Prepared:
    """The slow part of proposing, which must be done outside the transaction."""

    plan: Plan
    seen: Json
    cautions: list[str]


def look(user: User, action: str, arguments: Any) -> Json:
    user.require(Role.ENGINEER)
    operation = operations.named(action)
    return operation.look(user, operation.parse(arguments))


def outline(user: User, action: str, arguments: Any, seen: Json) -> Plan:
    """What a proposal would hold, if the request is one that this person may make. Changes nothing."""
    user.require(Role.ENGINEER)
    operation = operations.named(action)
    planned = operation.plan(user, operation.parse(arguments), Known(seen))
    steps: list[Json] = planned.arguments["steps"] if action == PLAN else []
    steps = [{"action": action, "arguments": planned.arguments}, *steps]
    for asked in steps:
        for check in hooks.on_request:
            check(user, asked["action"], asked["arguments"])
    # Masked, the page would show one thing and the operation be given another; unmasked, the log would keep it.
    if mask_secrets(planned.arguments) != planned.arguments:
        raise Refusal("secret_argument", "An argument looks like a secret, which a proposal cannot hold.")
    return planned


def plan(user: User, action: str, arguments: Any, seen: Json) -> Plan:
    """The outline, unless another execution stands in its way."""
    planned = outline(user, action, arguments, seen)
    if conflict := blockers.lock_conflict(draft(action, planned)):
        raise conflict
    return planned


def draft(action: str, planned: Plan) -> Proposal:
    """Unsaved, and as yet without evidence or requester."""
    proposal = Proposal(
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
    )
    proposal.lock_key = blockers.lock_key(proposal)
    return proposal


def prepare(user: User, action: str, arguments: Any) -> Prepared:
    """Asks outside: for what the operation needs, after its services' health, and for what speaks against it."""
    seen = look(user, action, arguments)
    refresh_health(draft(action, plan(user, action, arguments, seen)))
    planned = plan(user, action, arguments, seen)
    return Prepared(planned, seen, [*planned.cautions, *cautions.against(user, draft(action, planned))])


def refresh_health(proposal: Proposal) -> None:
    for service in rules.services_of(proposal):
        health.refresh(service)


def propose(*, user: User, action: str, arguments: Any, reason: str) -> Proposal:
    """A person's own proposal."""
    prepared = prepare(user, action, arguments)
    return submit(
        user=user, action=action, arguments=arguments, reason=reason, origin=Origin(), prepared=prepared
    )


def propose_afresh(pk: int, *, user: User) -> Proposal:
    """The same request on today's facts. The reason keeps its author, its reads, and whoever steered it.

    If the service's health has changed, the reason and the reads describe what is over, and are left out.
    """
    old = queries.proposal(user, pk)
    if old.status not in REPEATABLE:
        raise Conflict(
            "not_repeatable", f"This is {old.status}, and only a stale or expired one is repeated."
        )
    items = map(evidence.Item.model_validate, old.evidence)
    tally = rules.tally(old)
    steerers = [(one.user, one.words) for one in tally.steerers if not one.request.confirmed]
    steerers += [(one.user, "an alert or incident") for one in tally.requests if one.prompted]
    prepared = prepare(user, old.action, old.arguments)
    still_holds = not briefing.health_has_changed(old)
    author = old.author or ("" if old.requested_by == user else old.requested_by.username)
    origin = Origin(
        steerers=[(person, words) for person, words in dict.fromkeys(steerers) if person != user],
        author=author if still_holds else "",
        reads=[item for item in items if item.source == "conversation" and (still_holds or item.warnings)],
        details={"repeats": f"#{old.pk}"},
    )
    reason = shorten(old.reason, MAX_REASON) if still_holds else ""  # masking may have lengthened it
    return submit(
        user=user, action=old.action, arguments=old.arguments, reason=reason, origin=origin, prepared=prepared
    )


def submit(
    *, user: User, action: str, arguments: Any, reason: str, origin: Origin, prepared: Prepared | None = None
) -> Proposal:
    """Stores a new proposal, as a snapshot, or joins the pending one for the same action and arguments."""
    if len(reason) > MAX_REASON:
        raise Refusal("invalid", f"A reason is at most {MAX_REASON:,} characters, not {len(reason):,}.")
    reason = rationales.for_the_record(reason)
    prepared = prepared or prepare(user, action, arguments)
    with audited():
        planned = plan(user, action, arguments, prepared.seen)
        if planned.service and not planned.incident:
            planned = replace(planned, incident=evidence.incident_behind(user, planned.service, origin.reads))
        proposal = draft(action, planned)
        if origin.conversation and readers.given_away(user, planned.service, reason):
            reason = evidence.LEFT_OUT
        same = Proposal.objects.filter(request_key=proposal.request_key, status=Status.PENDING)
        if pending := same.first():
            transitions.end_if_out_of_date(pending)
            if pending.status == Status.PENDING:
                _join(pending, user, reason, origin)
                return pending
        proposal.evidence = evidence.gather(user, planned, origin.reads, prepared.cautions)
        proposal.service_ids = {service.name: service.pk for service in rules.services_of(proposal)}
        proposal.reason, proposal.author, proposal.requested_by = reason, origin.author, user
        proposal.save()
        # From the row as stored, since a database may respell JSON, and it is the row that will be checked.
        proposal.refresh_from_db()
        proposal.digest = proposal.content_digest()
        proposal.save(update_fields=["digest"])
        details = _request(proposal, user, origin)
        for person in _prompters(proposal, origin) if user.is_system else []:
            proposal.requesters.create(user=person, conversation=origin.conversation, prompted=True)
        content = proposal.signed_content()
        shown = {
            name: content[name]
            for name in ("title", "how", "facts", "evidence", "reason", "author", "expires_at")
        }
        history.note("proposal.created", proposal, actor=user.username, **shown, **details)
        schedule.before_signing(proposal)
        notifying.ask_for_signature(proposal)
    return proposal


def _prompters(proposal: Proposal, origin: Origin) -> list[User]:
    """Whose alert or incident made the agent propose unasked."""
    people = [origin.incident.opened_by] if origin.incident and origin.incident.opened_by else []
    people += origin.prompters
    for incident in filter(None, {origin.incident, proposal.incident}):
        people += posters(incident)
    return sorted({person for person in people if not person.is_system}, key=str)


def _request(proposal: Proposal, user: User, origin: Origin, **fields: str) -> dict[str, Any]:
    """Stores one person's request in place of any that they withdrew. Returns what its audit entry says of it."""
    place = {"conversation": origin.conversation, "invocation": origin.invocation}
    anew = {"withdrawn": False, "prompted": False, "confirmed": False}
    request, _ = proposal.requesters.update_or_create(user=user, defaults=place | anew | fields)
    request.steerers.all().delete()
    steerers = Steerer.objects.bulk_create(
        Steerer(request=request, user=person, words=words) for person, words in origin.steerers
    )
    steered_by = [{"user": str(one.user), "words": one.words} for one in steerers]
    return {**place, **fields, "steered_by": steered_by, **origin.details}


def _join(proposal: Proposal, user: User, reason: str, origin: Origin) -> None:
    if proposal.requesters.filter(user=user, withdrawn=False, prompted=False).exists():
        return
    if proposal.decisions.filter(user=user).exists():
        raise Conflict(
            "already_signed", f"You have signed proposal {proposal}, so you cannot also ask for it."
        )
    if user.is_system:  # its request keeps no proposal alive, so steering it gains nothing
        origin = replace(origin, steerers=[])
    was_automatic = notifying.is_automatic(proposal)
    details = _request(proposal, user, origin, reason=reason, author=origin.author)
    history.note("proposal.joined", proposal, actor=user.username, **details)
    if was_automatic and not user.is_system:
        notifying.on_first_person(proposal)


def confirm(pk: int, *, user: User) -> Proposal:
    """The person in whose turn a model asked for it says that they want it. Those who steered it may then sign."""
    with audited():
        proposal = queries.proposal(user, pk)
        theirs = proposal.requesters.filter(user=user, withdrawn=False, prompted=False)
        if not theirs.exists():
            raise Forbidden("not_requester", "Only someone who asked for this can confirm it.")
        rules.check_pending(proposal)
        if theirs.filter(confirmed=False).update(confirmed=True):
            history.note("proposal.confirmed", proposal, actor=user.username)
    return proposal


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
            transitions.end(
                proposal, Status.WITHDRAWN, f"{user} withdrew it. Nothing was run.", actor=user.username
            )
    return proposal
