"""When all of an incident's alerts have been clear for a while, the agent proposes resolving it.

No model is asked, and nobody is notified.
"""

import logging
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from agent.models import AutoResolve, agent_for
from approvals import proposing, transitions
from approvals.models import Status
from audit.recording import audited
from core.errors import Refusal
from core.jobs import work
from incidents.models import UNRESOLVED, Incident

logger = logging.getLogger(__name__)

ACTION = "resolve_incident"
RETRY_AFTER_S = 10
MAX_ATTEMPTS = 10


def on_alerts(incident: Incident, **signal: Any) -> None:
    for proposal in incident.proposals.filter(action=ACTION, status=Status.PENDING):
        transitions.end_if_out_of_date(proposal)
    AutoResolve.objects.filter(incident=incident, state=AutoResolve.State.QUEUED).delete()
    if incident.alert_state == Incident.AlertState.CLEARED and _quiet(incident.pk).exists():
        work.enqueue(AutoResolve(incident=incident), after_s=settings.RESOLVE_AFTER_S)


def _quiet(number: int) -> QuerySet[Incident]:
    cleared = Incident.objects.filter(
        pk=number, status__in=UNRESOLVED, alert_state=Incident.AlertState.CLEARED
    )
    return cleared.filter(merged_into=None, flapping_until=None)


def perform(job: AutoResolve) -> None:
    user, arguments = agent_for(job.incident), {"incident_id": job.incident.id}
    try:
        prepared = proposing.prepare(user, ACTION, arguments)
        with audited():
            if work.finish(job) and _quiet(job.incident_id).exists():
                reason = "All of its alerts have cleared."
                origin = proposing.Origin()
                proposing.submit(
                    user=user,
                    action=ACTION,
                    arguments=arguments,
                    reason=reason,
                    origin=origin,
                    prepared=prepared,
                )
    except Refusal as refusal:
        if _quiet(job.incident_id).exists():  # or a person has resolved it meanwhile, which is no trouble
            logger.warning("Resolving %s was not proposed: %s", job.incident.id, refusal)
        work.finish(job)
    waiting = AutoResolve.objects.filter(state=AutoResolve.State.QUEUED, due_at__lte=timezone.now())
    if following := waiting.order_by("due_at").first():
        work.wake(following)


def recover(job: AutoResolve) -> None:
    if job.attempts < MAX_ATTEMPTS:
        work.requeue(job, delay_s=RETRY_AFTER_S)
    else:
        work.finish(job)
