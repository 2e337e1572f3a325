"""The watching job. It takes one look each time that it runs, and holds no lock between looks."""

from datetime import datetime, timedelta

from django.db.models import Q
from django.utils import timezone

from approvals import operations, rules
from approvals.effects import judging, sampling, schedule
from approvals.effects.judging import Sample
from approvals.effects.way_back import WayBack
from approvals.models import Effect, Execution, Proposal, Status, Watch
from audit.recording import audited
from core.jobs import work
from core.web import live
from incidents import health, queries
from incidents.changes.models import Change

WAITING_EVERY_S = 120
EVERY_S = 5
ANOMALIES_EVERY_S = 15
# A look that comes this long after the deadline says nothing about the run.
TOO_LATE_S = judging.DEADLINE_S + 120
UNWATCHED = "No worker watched the service in time."


def perform(watch: Watch) -> None:
    if watch.ran_until:
        _look_after(watch, watch.ran_until)
    else:
        _look_before(watch)


def recover(watch: Watch) -> None:
    with audited():
        if not (held := work.held(watch).first()):
            return
        if held.ran_until and timezone.now() > held.ran_until + timedelta(seconds=TOO_LATE_S):
            work.finish(watch)
            schedule.record(held.proposal, Effect.UNCLEAR, UNWATCHED)
        else:
            work.requeue(watch, delay_s=EVERY_S)


def _look_before(watch: Watch) -> None:
    proposal, found = watch.proposal, {}
    if proposal.status in (Status.PENDING, Status.APPROVED):
        began = filter(None, map(queries.trouble_began, sampling.watched(proposal)))
        found["anomalies"] = sampling.anomalies(
            proposal, min(began, default=proposal.created_at - queries.LEAD_TIME)
        )
    with audited():
        if not (held := work.held(watch).select_related("proposal").first()):
            return
        if held.ran_until or held.proposal.is_under_way:
            work.requeue(watch, delay_s=0 if held.ran_until else WAITING_EVERY_S, **found)
        else:
            work.finish(watch)


def _sample(watch: Watch, ran_until: datetime, before: Sample, last: Sample | None) -> Sample:
    proposal = watch.proposal
    for service in sampling.watched(proposal):
        health.refresh(service)
    sample = sampling.from_records(watch)
    sample.after_s = (timezone.now() - ran_until).total_seconds()
    if last and sample.after_s - last.anomalies_after_s < ANOMALIES_EVERY_S:
        sample.anomalies, sample.anomalies_after_s = last.anomalies, last.anomalies_after_s
    elif before.anomalies is not None:
        sample.anomalies, sample.anomalies_after_s = sampling.anomalies(proposal, ran_until), sample.after_s
    return sample


def _next_change(proposal: Proposal, ran_until: datetime) -> str:
    """What else was done to its services since, so that what they do next may be due to that."""
    services = rules.services_of(proposal)
    later = Execution.objects.filter(service__in=services, started_at__gt=ran_until).exclude(status="")
    for run in later.select_related("proposal"):
        if operations.changes_services(run.proposal.steps[run.step - 1]):
            return f"Proposal #{run.proposal_id} ran before the effect of this one was clear."
    # A deploy tool may report this very run.
    own = Change.objects.filter(service__in=services, proposal=proposal.pk)
    echoes = Q(kind__in=own.values("kind")) | Q(version__in=own.exclude(version="").values("version"))
    if Change.objects.filter(~echoes, service__in=services, time__gt=ran_until).exists():
        return "Another change was made before the effect of this one was clear."
    return ""


def _is_blind(proposal: Proposal, before: Sample) -> bool:
    ever_alerted = any(one.incidents.exclude(alert_state="").exists() for one in sampling.watched(proposal))
    return not (before.health or before.dependents or before.anomalies is not None or ever_alerted)


def _look_after(watch: Watch, ran_until: datetime) -> None:
    proposal = watch.proposal
    before = Sample(**watch.before | {"anomalies": watch.anomalies})
    after = [Sample(**one) for one in watch.after]
    sample = _sample(watch, ran_until, before, after[-1] if after else None)
    cut_short = UNWATCHED if sample.after_s > TOO_LATE_S else _next_change(proposal, ran_until)
    if not cut_short:
        after.append(sample)
    if _is_blind(proposal, before):
        cut_short = "There is no health check, alert, log or metric to go by."
    acted = proposal.executions.filter(acted=True).exists()
    verdict = judging.judge(before, after or [before], acted=acted, cut_short=cut_short)
    samples = [one.model_dump() for one in after]
    if verdict is None:
        work.requeue(watch, delay_s=EVERY_S, after=samples)
        live.announce("proposals")
        return
    effect, detail = verdict
    way_back = WayBack(proposal) if effect == Effect.WORSE else None
    with audited():
        if work.finish(watch, after=samples):
            if way_back:
                detail += f" {way_back.offer(watch, detail)}"
            schedule.record(Proposal.objects.get(pk=proposal.pk), effect, detail)
