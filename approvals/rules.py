"""Who may decide on a proposal, and how many signatures it takes."""

import shlex

from django.db.models import Q, QuerySet

from accounts.models import User
from approvals import operations
from approvals.models import REPEATABLE, Proposal, Status
from core.errors import Conflict, Forbidden
from incidents.models import Service
from incidents.service_settings import ApprovalRules


def services_of(proposal: Proposal) -> list[Service]:
    if operation := operations.registry.get(proposal.action):
        return operation.services(proposal)
    return [proposal.service] if proposal.service else []


def _may_be_waived(proposal: Proposal) -> bool:
    operation = operations.registry.get(proposal.action)
    return bool(operation and operation.has_clear_target(proposal))


def rules_for(proposal: Proposal) -> ApprovalRules:
    """The strictest of all its services' rules. `teams` lists every team that signs for one of them."""
    each = [service.settings.approval for service in services_of(proposal)] or [ApprovalRules()]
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
    for service in services_of(proposal):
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
    each = dict.fromkeys(" or ".join(service.settings.approval.teams) for service in services_of(proposal))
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
