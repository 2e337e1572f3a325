"""Makes an incident's finding when it opens, and again after a new alert, a change or an outcome."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from accounts.actions import system_user
from accounts.models import User
from agent.governor import sequence
from agent.governor.request import Caller
from agent.models import Refresh, agent_for
from approvals.models import Proposal, Status
from audit.recording import audited
from core.jobs import work
from core.web import live
from diagnosis.findings import actions
from incidents.changes.models import Change
from incidents.models import UNRESOLVED, Incident

APART = timedelta(seconds=15)
PER_HOUR = 20  # of one incident. After that, they are spread out
SECOND_LOOKS = (20, 60)  # seconds after a guess: a fault's first moments leave little evidence
MAX_INCIDENTS = 20  # that one change is news for


def reader_of(incident: Incident) -> User:
    """The system user who sees only what everyone who may see the incident does."""
    return agent_for(incident) if incident.service and incident.service.restricted else system_user(None)


def request(incident: Incident, prompted_by: str = "", *, after_s: float = 0, looks: int = 0) -> None:
    """Inside `audited()`. News that arrives while one waits is covered by that one."""
    now, its = timezone.now(), Refresh.objects.filter(incident=incident)
    lately = list(its.filter(due_at__gt=now - timedelta(hours=1)).order_by("-due_at")[:PER_HOUR])
    started = [each.started_at for each in lately if each.started_at]
    apart = APART if len(lately) < PER_HOUR else timedelta(hours=1) / PER_HOUR
    due_at = max([now + timedelta(seconds=after_s), *(at + apart for at in started)])
    job = its.filter(state=Refresh.State.QUEUED).first()
    if not job or due_at < job.due_at:
        job = job or Refresh(incident=incident)
        job.prompted_by, job.looks = prompted_by, looks
        work.enqueue(job, after_s=(due_at - now).total_seconds())


def _again(incident: Incident, prompted_by: str) -> None:
    """The first is requested with its investigation, which waits its turn in a storm."""
    if settings.AGENT_AUTO_INVESTIGATE and incident.is_open and incident.refreshes.exists():
        request(incident, prompted_by)


def on_alerts(incident: Incident, **signal: Any) -> None:
    if incident.flapping_until:  # each turn would bring a finding, and each finding a proposal
        return
    _again(
        incident,
        "a new alert" if incident.alert_state == Incident.AlertState.FIRING else "its alerts had cleared",
    )


def on_change(instance: Change, created: bool, raw: bool, **signal: Any) -> None:
    if created and not raw and settings.AGENT_AUTO_INVESTIGATE:
        changed = instance.service_id
        near = Q(service=changed) | Q(service__depends_on=changed) | Q(findings__service=changed)
        for incident in Incident.objects.filter(near, status__in=UNRESOLVED).distinct()[:MAX_INCIDENTS]:
            _again(incident, "a change")


def on_proposal(proposal: Proposal, **signal: Any) -> None:
    if proposal.incident and proposal.status in (Status.SUCCEEDED, Status.FAILED, Status.UNKNOWN):
        _again(proposal.incident, f"the outcome of proposal #{proposal.pk}")


def perform(job: Refresh) -> None:
    incident = job.incident
    call = sequence.run(Caller(reader_of(incident), "agent"), "rank_causes", {"incident_id": incident.id})
    with audited():
        if not work.finish(job, problem=call.error):
            return
        incident.refreshes.filter(
            state=Refresh.State.DONE, due_at__lt=job.due_at - timedelta(hours=1)
        ).delete()
        live.announce(incident.topic)
        finding = None if call.code else actions.store(incident, call.result, job.prompted_by)
        firing = incident.is_open and incident.alert_state == Incident.AlertState.FIRING
        if finding and finding.thin and firing and job.looks < len(SECOND_LOOKS):
            request(incident, "a second look", after_s=SECOND_LOOKS[job.looks], looks=job.looks + 1)
    due = Refresh.objects.filter(state=Refresh.State.QUEUED, due_at__lte=timezone.now())
    if following := due.order_by("due_at").first():
        work.wake(following)


def recover(job: Refresh) -> None:
    work.finish(job, problem="The worker that was looking was lost.")
