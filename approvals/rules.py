"""Who may decide on a proposal, and whose signatures count. Pages, lists and decisions all ask a `Tally`."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from django.db.models import QuerySet, prefetch_related_objects

from accounts.models import Reset, User
from approvals import operations
from approvals.models import REPEATABLE, Decision, Proposal, Requester, Status, Steerer
from core.errors import Conflict, Forbidden
from incidents.models import Service
from incidents.service_settings import ApprovalRules


def services_of(proposal: Proposal) -> list[Service]:
    """All that any of its steps may touch."""
    return list(dict.fromkeys(service for step in proposal.steps for service in operations.services_of(step)))


def _may_be_waived(proposal: Proposal) -> bool:
    each = ((operations.registry.get(step.action), step) for step in proposal.steps)
    return all(operation and operation.has_clear_target(step) for operation, step in each)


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


def people() -> QuerySet[User]:
    """With their rights as of now, and the teams that a `Tally` asks about."""
    return User.objects.prefetch_related("teams").order_by("username")


@dataclass(frozen=True)
class Tally:
    """A proposal's requests and decisions, judged by the rights and rules of this moment.

    Each `against_…` gives the refusal that a person would meet, or None.
    """

    proposal: Proposal
    requests: list[Requester]
    steerers: list[Steerer]
    unconfirmed: list[Steerer]  # those of requests that stand, and that nobody has confirmed
    decisions: list[Decision]
    resets: list[Reset]  # everyone's recent ones

    @cached_property
    def rules(self) -> ApprovalRules:
        return rules_for(self.proposal)

    @cached_property
    def _signing_teams(self) -> dict[Service, list[str]]:
        return {service: service.settings.approval.teams for service in services_of(self.proposal)}

    def _is_entrusted(self, user: User) -> bool:
        """Whether they see each of its services, and are in one of its signing teams."""
        teams = {team.name.lower(): team.pk for team in user.teams.all()}
        return (user.is_active and not user.is_system) and all(
            (not service.restricted or user.is_admin or service.owner_id in teams.values())
            and (not signing or any(name.lower() in teams for name in signing))
            for service, signing in self._signing_teams.items()
        )

    def _takes(self, what: str, user: User) -> Forbidden:
        each = dict.fromkeys(" or ".join(teams) for teams in self._signing_teams.values() if teams)
        teams = ", and".join(f" in the team {names}" for names in each)
        return Forbidden("may_not_sign", f"{what}{teams}, which {user} is not.")

    def _against_pairing(self, user: User, others: Iterable[User]) -> Forbidden | None:
        """Whoever resets a password can sign in with it, so for a day the two count as one person."""
        for other in (one for one in others if one != user):
            for reset in (one for one in self.resets if one.user in (user, other)):
                partner = other if reset.user == user else user
                if reset.by == partner or any(
                    (one.user, one.by) == (partner, reset.by) for one in self.resets
                ):
                    whose = reset.user if reset.by == partner else f"both {user} and {other}"
                    return Forbidden(
                        "recent_reset",
                        f"{reset.by} reset the {reset.get_kind_display()} of {whose} within the last day, so "
                        f"{user} and {other} count as one person here. Someone else must decide on it.",
                    )
        return None

    def _against_steerer(self, user: User) -> Forbidden | None:
        if not (theirs := [one for one in self.unconfirmed if one.user == user]):
            return None
        words = " and ".join(dict.fromkeys(one.words for one in theirs))
        authors = dict.fromkeys(one.request.user for one in theirs)
        cure = "someone else signs"
        if not any(author.is_system for author in authors):
            cure = f"{' and '.join(map(str, authors))} confirm{'s' if len(authors) == 1 else ''} it or {cure}"
        return Forbidden(
            "steered",
            f"The model had read {words} by {user} when it asked for this, so {user} cannot sign until {cure}.",
        )

    def is_self_approval(self, user: User) -> bool:
        return bool(self._against_requester(user) or (not self.signers and self._against_steerer(user)))

    def _against_requester(self, user: User) -> Forbidden | None:
        """Why they are no second person to those who asked."""
        for request in (one for one in self.requests if one.user == user):
            did = "raised the alert or incident behind" if request.prompted else "asked for"
            return Forbidden("self_approval", f"You {did} this, so someone else must decide on it.")
        behind = [one.user for one in self.requests] + [one.user for one in self.steerers]
        return self._against_pairing(user, behind)

    def against_approver(self, user: User) -> Forbidden | None:
        if user.is_approver and self._is_entrusted(user):
            return None
        return self._takes("Deciding takes an approver", user)

    def against_refusing(self, user: User) -> Forbidden | None:
        """A requester withdraws instead."""
        if not self.rules.self_approval and any(one.user == user for one in self.requests):
            return self._against_requester(user)
        return self.against_approver(user)

    def _against_counting(self, user: User, beside: list[User]) -> Forbidden | None:
        """Why their signature would not count, beside these people's."""
        others = [one for one in beside if one != user]
        refusal = self.against_refusing(user) or self._against_pairing(user, others)
        if refusal or self.rules.self_approval:
            return refusal
        return self._against_requester(user) or (None if others else self._against_steerer(user))

    def against_signing(self, user: User) -> Forbidden | None:
        return self._against_counting(user, self.signers)

    def against_repeating(self, user: User) -> Conflict | None:
        """A lowered quorum or a returned right can leave it with enough signatures. A signer may then sign again."""
        if user in self.signers and not self.is_authorised:
            return Conflict("already_signed", "You have already signed this. It waits for someone else.")
        return None

    def against_breaking_glass(self, user: User) -> Forbidden | None:
        """Engineers may too, since the emergency is that no approver answers."""
        if not self.rules.break_glass:
            return Forbidden("no_break_glass", "The services file does not allow break-glass for this.")
        if (user.is_approver or user.is_engineer) and self._is_entrusted(user):
            return None
        return self._takes("Break-glass takes an engineer or an approver", user)

    def against_stopping(self, user: User) -> Forbidden | None:
        asked = any(one.user == user and not one.prompted for one in self.requests)
        alone = any(one.user == user and one.break_glass for one in self.decisions)
        if asked or alone or user.is_admin or not self.against_approver(user):
            return None
        return Forbidden("may_not_stop", "Stopping takes a requester, an admin or one of its approvers.")

    def against_reviewing(self, user: User) -> Forbidden | None:
        alone = [one.user for one in self.decisions if one.break_glass]
        if user in alone or (self.against_approver(user) and not user.is_staff):
            detail = "A review takes an admin or one of its approvers, who did not break the glass."
            return Forbidden("may_not_review", detail)
        return self._against_pairing(user, alone)

    def _counting(self, people: Iterable[User], enough: int | None = None) -> list[User]:
        """Those whose signatures would count together. A steerer's needs another's, so theirs come last."""
        counted: list[User] = []
        for user in sorted(dict.fromkeys(people), key=lambda one: bool(self._against_steerer(one))):
            if len(counted) != enough and not self._against_counting(user, counted):
                counted.append(user)
        return counted

    @cached_property
    def signers(self) -> list[User]:
        """Those who have signed, and count towards the quorum."""
        return self._counting(one.user for one in self.decisions if one.approved)

    @property
    def is_authorised(self) -> bool:
        """Whether the decisions so far are enough to run it."""
        alone = any(one.break_glass and not self.against_breaking_glass(one.user) for one in self.decisions)
        return alone or len(self.signers) >= self.rules.quorum

    def not_counted(self, decision: Decision) -> str:
        """Why a signature does not count. Otherwise ""."""
        if not decision.approved or decision.user in self.signers:
            return ""
        refusal = (self.against_breaking_glass if decision.break_glass else self.against_signing)(
            decision.user
        )
        if refusal and refusal.code == "self_approval":
            return f"{decision.user} is a requester, and the service does not allow self-approval."
        return refusal.detail if refusal else ""

    @cached_property
    def held_back(self) -> dict[User, str]:
        """Those who could sign if the model had not read their words, and what each is told."""
        refusals = {one.user: self.against_signing(one.user) for one in self.unconfirmed}
        return {user: one.detail for user, one in refusals.items() if one and one.code == "steered"}

    def awaits_confirmation(self, user: User) -> bool:
        return any(one.request.user == user and one.user in self.held_back for one in self.unconfirmed)

    @cached_property
    def _approvers(self) -> list[User]:
        return list(people().filter(is_approver=True, is_active=True))

    def awaited(self) -> list[User]:
        """Those who could sign now, and have not."""
        return [one for one in self._approvers if one not in self.signers and not self.against_signing(one)]

    def shortage(self) -> str:
        """Says so, with the cures, when too few people could sign even once it is confirmed. Otherwise ""."""
        confirmed = replace(self, unconfirmed=[one for one in self.unconfirmed if one.request.user.is_system])
        rules, service = self.rules, self.proposal.service
        able = len(confirmed._counting([*self.signers, *self._approvers], rules.quorum))
        if able >= rules.quorum:
            return ""
        problem = f"This needs {rules.quorum} signatures, and only {able} can be had." if able else ""
        teams = [str(service.owner)] if service and service.restricted else []
        if not {team.lower() for team in teams} & {team.lower() for team in rules.teams}:
            teams += rules.teams[:1]
        team = "".join(f" --team {shlex.quote(name)}" for name in teams)
        cure = f"Add an approver with `seconder adduser NAME --role approver{team}`"
        if service and not rules.self_approval and _may_be_waived(self.proposal):
            cure += (
                f", or let an approver sign their own request: set `approval: {{self_approval: true}}` for "
                f"{service} in the services file and load it again"
            )
        return f"{problem or 'Nobody is eligible to sign this.'} {cure}."


def tally(proposal: Proposal) -> Tally:
    """Read afresh, so it may follow a change. The proposal may be unsaved."""
    return _tallies([proposal], Requester.objects.filter(proposal_id=proposal.pk).select_related("user"))[0]


def tallies(proposals: Sequence[Proposal]) -> list[Tally]:
    """For a list, in a fixed number of queries. Requesters that the list has already read are used again."""
    prefetch_related_objects(proposals, "requesters__user")
    return _tallies(proposals, (request for one in proposals for request in one.requesters.all()))


def _tallies(proposals: Sequence[Proposal], requesters: Iterable[Requester]) -> list[Tally]:
    ids = [one.pk for one in proposals if one.pk]
    requests, steerers, decisions = defaultdict(list), defaultdict(list), defaultdict(list)
    for request in requesters:
        requests[request.proposal_id].append(request)
    steering = Steerer.objects.filter(request__proposal__in=ids).select_related("user", "request__user")
    for steerer in steering.prefetch_related("user__teams"):
        steerers[steerer.request.proposal_id].append(steerer)
    decided = Decision.objects.filter(proposal__in=ids).select_related("user", "reviewed_by")
    for decision in decided.prefetch_related("user__teams"):
        decisions[decision.proposal_id].append(decision)
    resets = list(Reset.objects.recent().exclude(by=None).select_related("user", "by"))
    return [
        Tally(
            proposal=proposal,
            requests=requests[proposal.pk],
            steerers=steerers[proposal.pk],
            unconfirmed=[
                one for one in steerers[proposal.pk] if not (one.request.confirmed or one.request.withdrawn)
            ],
            decisions=decisions[proposal.pk],
            resets=resets,
        )
        for proposal in proposals
    ]


def not_pending(proposal: Proposal) -> Conflict:
    code = proposal.status if proposal.status in REPEATABLE else "decided"
    return Conflict(code, f"This is no longer pending: it is {proposal.status}. {proposal.outcome}".strip())


def check_pending(proposal: Proposal) -> None:
    if proposal.status != Status.PENDING:
        raise not_pending(proposal)
