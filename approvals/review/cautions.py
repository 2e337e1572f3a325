"""What is known against a write, besides what its own operation knows. Slow, if diagnosis is asked."""

import logging
from collections.abc import Iterator
from datetime import datetime, timedelta

from django.utils import timezone

from accounts.models import User
from approvals import hooks, operations, queries
from approvals.models import Effect, Proposal, Status, Step
from approvals.review import briefing
from core.templatetags.ui import duration
from incidents.models import Service

logger = logging.getLogger(__name__)

LATELY = timedelta(hours=1)


def against(user: User, draft: Proposal) -> list[str]:
    found = []
    for step in filter(operations.changes_services, draft.steps):
        place = f"Step {step.number}: " if draft.is_plan else ""
        of_service = _of_service(user, step, step.service) if step.service else ()
        found += [place + caution for caution in (*_tried_lately(user, step), *of_service)]
    return found


def _ago(time: datetime) -> str:
    return duration(timezone.now() - time)


def _tried_lately(user: User, step: Step) -> Iterator[str]:
    asked, runs = (step.action, step.arguments), briefing.track_record(user, step).runs
    last = next((run for run in runs if any((one.action, one.arguments) == asked for one in run.steps)), None)
    if not (last and last.ended_at and last.ended_at > timezone.now() - LATELY):
        return
    if last.effect == Effect.WORSE:
        result = "and things got worse"
    elif briefing.verdict(last.status, last.effect) == "did_not_help":
        result = "and did not help"
    else:
        result = "so once more is unlikely to last"
    yield f"It was tried {_ago(last.ended_at)} ago, as proposal #{last.pk}, {result}."


def _of_service(user: User, step: Step, service: Service) -> Iterator[str]:
    since = timezone.now() - LATELY
    operation = operations.named(step.action)
    kind = operation.change(step)["kind"]
    if change := service.changes.filter(kind__iexact=kind, proposal=None, time__gt=since).first():
        yield f"{operation.label.capitalize()} from outside Seconder was reported {_ago(change.time)} ago."
    last = queries.proposals(user).filter(action=step.action, service=service).defer("evidence").first()
    if (
        last
        and last.status == Status.REJECTED
        and last.created_at > since
        and last.arguments == step.arguments
    ):
        yield f"An approver refused the same thing lately, as proposal #{last.pk}."
    if hooks.cautions:
        try:
            yield from hooks.cautions(user, step.action, step.arguments, service, step.proposal.incident)
        except Exception:  # people must be able to propose without it
            logger.exception("Diagnosis could not weigh %s", step.action)
            yield "Seconder could not check this against the likely cause."
