"""Who may sign what, and what a rationale must be."""

import re

from django.db.models import Q, QuerySet

from accounts.models import User
from approvals.models import HOLDING, Proposal, Status
from audit.masking import mask_personal, mask_secrets
from core.errors import Conflict, Forbidden, Refusal
from core.text import storable
from incidents.service_settings import ApprovalRules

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


def rules_for(proposal: Proposal) -> ApprovalRules:
    return proposal.service.settings.approval if proposal.service else ApprovalRules()


def approvers(proposal: Proposal) -> QuerySet[User]:
    """Everyone with the right to decide on this proposal's target, as of now."""
    people = User.objects.filter(is_active=True, is_approver=True)
    if proposal.service and proposal.service.restricted:
        people = people.filter(Q(is_admin=True) | Q(teams=proposal.service.owner_id))
    return people.distinct().order_by("username")


def signers(proposal: Proposal) -> QuerySet[User]:
    """Those whose signature would count, given or not."""
    if rules_for(proposal).self_approval:
        return approvers(proposal)
    return approvers(proposal).exclude(pk__in=proposal.requesters.values("user"))


def signatures(proposal: Proposal) -> int:
    """How many have signed who still have the right to."""
    return proposal.decisions.filter(approved=True, user__in=signers(proposal).values("pk")).count()


def check_approver(user: User, proposal: Proposal) -> None:
    if not approvers(proposal).filter(pk=user.pk).exists():
        raise Forbidden("may_not_sign", f"Deciding takes the approver role, which {user} lacks.")


def check_signer(user: User, proposal: Proposal) -> None:
    if not signers(proposal).filter(pk=user.pk).exists():
        if proposal.requesters.filter(user=user).exists():
            raise Forbidden("self_approval", "You asked for this, so someone else must decide on it.")
        check_approver(user, proposal)


def check_not_signed(user: User, proposal: Proposal) -> None:
    if proposal.decisions.filter(user=user).exists():
        raise Conflict("already_signed", "You have already signed this. It waits for someone else.")


def not_pending(proposal: Proposal) -> Conflict:
    code = proposal.status if proposal.status in (Status.STALE, Status.EXPIRED) else "decided"
    return Conflict(code, f"This is no longer pending: it is {proposal.status}. {proposal.outcome}".strip())


def check_pending(proposal: Proposal) -> None:
    if proposal.status != Status.PENDING:
        raise not_pending(proposal)


def check_nothing_running(lock_key: str) -> None:
    if other := Proposal.objects.filter(lock_key=lock_key, status__in=HOLDING).first():
        waits = "ended with an unknown outcome: an approver must settle it first"
        raise Conflict(
            "busy", f"Proposal {other} {waits if other.status == Status.UNKNOWN else 'is under way'}."
        )


def shortage(proposal: Proposal) -> str:
    """Says so, with the cures, when too few people could sign a pending proposal. Otherwise ""."""
    if proposal.status != Status.PENDING:
        return ""
    rules, able = rules_for(proposal), signers(proposal).count()
    if able >= rules.quorum:
        return ""
    service = proposal.service
    problem = f"This needs {rules.quorum} signatures, and only {able} can be had." if able else ""
    team = f" --team {service.owner}" if service and service.restricted else ""
    cure = f"Add an approver with `seconder adduser NAME --role approver{team}`"
    if service and not rules.self_approval:
        cure += (
            f", or let an approver sign their own request: set `approval: {{self_approval: true}}` for {service} "
            "in the services file and load it again"
        )
    return f"{problem or 'Nobody is eligible to sign this.'} {cure}."
