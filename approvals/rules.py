"""Who may sign what and when, and what a rationale must be."""

import math
import re
import shlex
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.models import User
from approvals import operations
from approvals.models import HOLDING, REPEATABLE, Effect, Execution, Freeze, Proposal, Status
from audit.masking import mask_personal, mask_secrets
from core.errors import Conflict, Forbidden, Refusal
from core.text import storable
from incidents.models import Service
from incidents.queries import named_among
from incidents.service_settings import ApprovalRules

SERVICE_LOCK = "service:"
MIN_RATIONALE = 8
MAX_RATIONALE = 2000
# Python calls these printable, and the fillers even letters, but they draw nothing.
BLANKS = re.compile("[\u034f\u115f\u1160\u2800\u3164\uffa0\ufe00-\ufe0f\U000e0100-\U000e01ef]")


def for_the_record(text: str) -> str:
    """Someone's words as the audit log, which is for ever, may keep them."""
    return mask_personal(mask_secrets(storable(text).replace("\r\n", "\n").strip()))


def clean_rationale(text: str) -> str:
    typed = text.replace("\r\n", "\n").strip()
    # Padding with spaces or invisible characters makes no rationale longer.
    drawn = (char for char in BLANKS.sub("", typed) if char.isprintable() or char.isspace())
    visible = " ".join("".join(drawn).split())
    if len(typed) > MAX_RATIONALE:
        raise Refusal(
            "bad_rationale", f"A rationale is at most {MAX_RATIONALE:,} characters, not {len(typed):,}."
        )
    if len(visible) < MIN_RATIONALE or not any(char.isalnum() for char in visible):
        raise Refusal("bad_rationale", f"Say why, in words: at least {MIN_RATIONALE} characters.")
    return for_the_record(typed)


def _services(proposal: Proposal) -> list[Service]:
    if operation := operations.registry.get(proposal.action):
        return operation.services(proposal)
    return [proposal.service] if proposal.service else []


def _may_be_waived(proposal: Proposal) -> bool:
    operation = operations.registry.get(proposal.action)
    return bool(operation and operation.has_clear_target(proposal))


def rules_for(proposal: Proposal) -> ApprovalRules:
    """The strictest of all its services' rules. `teams` lists every team that signs for one of them."""
    each = [service.settings.approval for service in _services(proposal)] or [ApprovalRules()]
    return ApprovalRules(
        quorum=max(rules.quorum for rules in each),
        teams=list(dict.fromkeys(team for rules in each for team in rules.teams)),
        cooldown_s=max(rules.cooldown_s for rules in each),
        self_approval=all(rules.self_approval for rules in each) and _may_be_waived(proposal),
        break_glass=all(rules.break_glass for rules in each) and _may_be_waived(proposal),
    )


def _entrusted(proposal: Proposal) -> QuerySet[User]:
    """The people, of any role, who see each of its services and are in one of its signing teams, as of now."""
    people = User.objects.filter(is_active=True, is_system=False)
    for service in _services(proposal):
        if service.restricted:
            people = people.filter(Q(is_admin=True) | Q(teams=service.owner_id))
        if teams := service.settings.approval.teams:
            people = people.filter(Q(*(Q(teams__name__iexact=team) for team in teams), _connector=Q.OR))
    return people.distinct().order_by("username")


def approvers(proposal: Proposal) -> QuerySet[User]:
    """Everyone with the right to decide on this proposal's target."""
    return _entrusted(proposal).filter(is_approver=True)


def glass_breakers(proposal: Proposal) -> QuerySet[User]:
    """Those who may run it alone. Engineers too, since the emergency is that no approver answers."""
    if not rules_for(proposal).break_glass:
        return User.objects.none()
    return _entrusted(proposal).filter(Q(is_approver=True) | Q(is_engineer=True))


def reviewers(proposal: Proposal) -> QuerySet[User]:
    """Those who may sign off a break-glass."""
    people = User.objects.filter(
        Q(pk__in=approvers(proposal).values("pk")) | Q(is_active=True, is_admin=True)
    )
    return people.exclude(pk__in=proposal.decisions.filter(break_glass=True).values("user"))


def signers(proposal: Proposal) -> QuerySet[User]:
    """Those whose signature would count, given or not."""
    if rules_for(proposal).self_approval:
        return approvers(proposal)
    return approvers(proposal).exclude(pk__in=proposal.requesters.values("user"))


def signatures(proposal: Proposal) -> int:
    """How many have signed who still have the right to."""
    return proposal.decisions.filter(approved=True, user__in=signers(proposal).values("pk")).count()


def is_authorised(proposal: Proposal) -> bool:
    """Whether the decisions so far are enough to run it, by the rights and rules of this moment."""
    alone = proposal.decisions.filter(break_glass=True, user__in=glass_breakers(proposal).values("pk"))
    return signatures(proposal) >= rules_for(proposal).quorum or alone.exists()


def _in_teams(proposal: Proposal) -> str:
    each = dict.fromkeys(" or ".join(service.settings.approval.teams) for service in _services(proposal))
    return ", and".join(f" in the team {teams}" for teams in each if teams)


def check_approver(user: User, proposal: Proposal) -> None:
    if not approvers(proposal).filter(pk=user.pk).exists():
        raise Forbidden(
            "may_not_sign", f"Deciding takes an approver{_in_teams(proposal)}, which {user} is not."
        )


def check_glass_breaker(user: User, proposal: Proposal) -> None:
    if not rules_for(proposal).break_glass:
        raise Forbidden("no_break_glass", "The services file does not allow break-glass for this.")
    if not glass_breakers(proposal).filter(pk=user.pk).exists():
        who = f"an engineer or an approver{_in_teams(proposal)}"
        raise Forbidden("may_not_sign", f"Break-glass takes {who}, which {user} is not.")


def check_signer(user: User, proposal: Proposal) -> None:
    if not signers(proposal).filter(pk=user.pk).exists():
        if proposal.requesters.filter(user=user).exists():
            raise Forbidden("self_approval", "You asked for this, so someone else must decide on it.")
        check_approver(user, proposal)


def check_not_signed(user: User, proposal: Proposal) -> None:
    # A lowered quorum or a returned right can leave it with enough signatures. A signer may then confirm.
    if proposal.decisions.filter(user=user).exists() and not is_authorised(proposal):
        raise Conflict("already_signed", "You have already signed this. It waits for someone else.")


def not_pending(proposal: Proposal) -> Conflict:
    code = proposal.status if proposal.status in REPEATABLE else "decided"
    return Conflict(code, f"This is no longer pending: it is {proposal.status}. {proposal.outcome}".strip())


def check_pending(proposal: Proposal) -> None:
    if proposal.status != Status.PENDING:
        raise not_pending(proposal)


def _locks(proposal: Proposal) -> set[str]:
    others = _services(proposal) if proposal.lock_key.startswith(SERVICE_LOCK) else []
    return {proposal.lock_key, *(f"{SERVICE_LOCK}{service.name}" for service in others)}


def blockage(proposal: Proposal) -> Conflict | None:
    """One execution at a time: the refusal for another, while there is one."""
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


def _check_cooled_down(proposal: Proposal) -> None:
    operation = operations.registry.get(proposal.action)
    if not (operation and operation.cools_down and proposal.service):
        return
    now, pause = timezone.now(), timedelta(seconds=rules_for(proposal).cooldown_s)
    runs = Execution.objects.filter(proposal__request_key=proposal.request_key, ended_at__gt=now - pause)
    last = runs.filter(effect__in=[Effect.RAN, Effect.HELPED]).order_by("ended_at").last()
    if last and last.ended_at:
        until = last.ended_at + pause
        raise Conflict(
            "cooling_down",
            f"Proposal #{last.proposal_id} has just run. The cool-down ends at {until:%H:%M:%S} UTC, in "
            f"{math.ceil((until - now).total_seconds())} s; sign then. `approval: {{cooldown_s}}` sets it.",
        )


def check_may_run_now(proposal: Proposal) -> None:
    """What holds up a signature, whoever gives it, and leaves the proposal pending."""
    if freeze := freeze_on(proposal):
        raise Conflict("frozen", f"{freeze}, by {freeze.set_by}: {freeze.reason}")
    if busy := blockage(proposal):
        raise busy
    _check_cooled_down(proposal)


def hindrance(proposal: Proposal) -> str:
    """Why it cannot be signed just now. Otherwise ""."""
    try:
        check_may_run_now(proposal)
    except Conflict as conflict:
        return conflict.detail
    return ""


def shortage(proposal: Proposal) -> str:
    """Says so, with the cures, when too few people could sign a pending proposal. Otherwise ""."""
    return shortage_among(signers(proposal), proposal) if proposal.status == Status.PENDING else ""


def shortage_among(people: QuerySet[User], proposal: Proposal) -> str:
    rules, able = rules_for(proposal), people.count()
    if able >= rules.quorum:
        return ""
    service = proposal.service
    problem = f"This needs {rules.quorum} signatures, and only {able} can be had." if able else ""
    teams = [str(service.owner)] if service and service.restricted else []
    if not {team.lower() for team in teams} & {team.lower() for team in rules.teams}:
        teams += rules.teams[:1]
    team = "".join(f" --team {shlex.quote(name)}" for name in teams)
    cure = f"Add an approver with `seconder adduser NAME --role approver{team}`"
    if service and not rules.self_approval and _may_be_waived(proposal):
        cure += (
            f", or let an approver sign their own request: set `approval: {{self_approval: true}}` for {service} "
            "in the services file and load it again"
        )
    return f"{problem or 'Nobody is eligible to sign this.'} {cure}."
