"""The job queue. Each job is a row, and the broker only wakes workers.

A job is published after its row commits, claimed by a conditional UPDATE and held under a lease. The sweep
publishes again what the broker dropped, and hands a job whose worker died to its kind's recoverer.
"""

import logging
import math
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import timedelta
from time import monotonic
from typing import Any, TypeVar

from celery import current_app, shared_task
from django.apps import apps
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from core import outages, tracing
from core.jobs import heartbeats, leases
from core.jobs.bulkheads import Bulkheads
from core.models import Job

logger = logging.getLogger(__name__)
J = TypeVar("J", bound=Job)

REPUBLISH_AFTER = timedelta(seconds=5)
# Of each kind, in one sweep. A job that is only waiting in a long line looks dropped too, and sending the whole
# line again and again would take the time that the workers need to shorten it.
REPUBLISH_BATCH = 20
TAKE_BACK_BATCH = 200
GRACE_S = 2 * leases.RENEW_EVERY_S + 1  # a first renewal may be spent on a dead connection

bulkheads: Bulkheads | None = None  # set by a worker before it forks its pool


def kinds() -> list[type[Job]]:
    return [model for model in apps.get_models() if issubclass(model, Job)]


def enqueue(job: Job, *, after_s: float = 0) -> None:
    """Saves a job as queued, and wakes a worker once the row has committed. The sweep publishes a delayed one."""
    job.state = Job.State.QUEUED
    job.origin = tracing.origin()
    job.due_at = timezone.now() + timedelta(seconds=after_s)
    job.check_at = job.due_at if after_s else job.due_at + REPUBLISH_AFTER
    job.save()
    if not after_s:
        wake(job)


def wake(job: Job) -> None:
    transaction.on_commit(lambda: publish(job))


def publish(job: Job) -> bool:
    try:
        current_app.send_task(
            perform.name,
            args=[job._meta.label, job.pk],
            queue=job.queue,
            time_limit=math.ceil(job.time_limit() or 0) or None,
            eta=job.due_at if job.due_at > timezone.now() else None,
            retry=False,
        )
    except Exception as error:
        logger.warning("The broker did not take %s %s; it stays queued: %s", job._meta.label, job.pk, error)
        return False
    return True


def held(job: J) -> QuerySet[J]:
    """The job's row, for as long as it is still this attempt's to change."""
    return type(job)._default_manager.filter(pk=job.pk, state=Job.State.RUNNING, attempts=job.attempts)


def finish(job: Job, **fields: Any) -> bool:
    """Ends a running job. False when the attempt was given up meanwhile, and nothing was written."""
    return _change(held(job), job, state=Job.State.DONE, **fields)


def requeue(job: Job, *, delay_s: float = 0, **fields: Any) -> None:
    """Ends this attempt, and queues another."""
    due_at = timezone.now() + timedelta(seconds=delay_s)
    if _change(
        held(job), job, state=Job.State.QUEUED, due_at=due_at, check_at=due_at + REPUBLISH_AFTER, **fields
    ):
        wake(job)


def _change(row: QuerySet[Any], job: Job, **fields: Any) -> bool:
    if not row.update(**fields):
        return False
    for name, value in fields.items():
        setattr(job, name, value)
    return True


def claim(kind: type[J], pk: int, has_room: Callable[[J], bool] = lambda _: True) -> J | None:
    now = timezone.now()
    waiting = kind._default_manager.filter(pk=pk, state=Job.State.QUEUED, due_at__lte=now)
    job = (waiting.select_related(*kind.read_with) if kind.read_with else waiting).first()
    if job is None or not job.is_next() or not has_room(job):
        return None
    claimed = {
        "state": Job.State.RUNNING,
        "attempts": job.attempts + 1,
        "worker": heartbeats.process_name(),
        "started_at": now,
        "check_at": now + leases.LEASE,
    }
    try:
        return job if _change(waiting.filter(attempts=job.attempts), job, **claimed) else None
    except IntegrityError:  # a row that must not run beside this one was claimed in the same instant
        return None


@shared_task(name="perform")
def perform(label: str, pk: int) -> None:
    with ExitStack() as place:

        def has_room(job: Job) -> bool:
            return not (bulkheads and job.bulkhead()) or bulkheads.enter(job.bulkhead(), place)

        job = claim(apps.get_model(label), pk, has_room)
        if job is None:
            return
        _run(job)
    if bulkheads and job.bulkhead():
        with suppress(*outages.OUTAGE):  # the sweep wakes them too
            job.left_bulkhead()


def _run(job: Job) -> None:
    label, pk = job._meta.label, job.pk
    with tracing.span(job.origin, name=label, id=pk, attempt=job.attempts):
        try:
            with leases.renewing(held(job)):
                import_string(job.performer)(job)
        except Exception:
            tracing.fail()
            logger.exception("%s %s failed", label, pk)
            outages.wait_out(lambda: import_string(job.recoverer)(job))


def wake_first(waiting: QuerySet[Any]) -> None:
    """Publishes the job that has waited longest since it was last published. Two callers wake two jobs."""
    for job in waiting.order_by("check_at")[:8]:
        if waiting.filter(pk=job.pk, check_at=job.check_at).update(check_at=timezone.now() + REPUBLISH_AFTER):
            publish(job)
            return


class Sweeper:
    """While the database is away, no lease can be renewed. So afterwards, living workers get time to renew theirs."""

    def __init__(self) -> None:
        self._last_outage = monotonic()  # it may have been away before this process began

    def sweep(self) -> None:
        try:
            sweep(take_back=monotonic() - self._last_outage >= GRACE_S)
        except outages.OUTAGE:
            self._last_outage = monotonic()
            raise


def sweep(*, take_back: bool = True) -> None:
    now = timezone.now()
    for kind in kinds():
        late = kind._default_manager.filter(state__in=[Job.State.QUEUED, Job.State.RUNNING], check_at__lt=now)
        if not late.exists():
            continue
        late = late.order_by("check_at")
        if take_back:
            _take_back(late.filter(state=Job.State.RUNNING))
        # With nobody listening, publishing again would only pile up messages.
        if kind.queue in heartbeats.live_roles():
            _republish(late.filter(state=Job.State.QUEUED))


def _take_back(lapsed: QuerySet[Job]) -> None:
    for job in lapsed[:TAKE_BACK_BATCH]:
        logger.warning("%s %s lost its worker, %s", job._meta.label, job.pk, job.worker)
        try:
            import_string(job.recoverer)(job)
        except outages.OUTAGE:
            raise
        except Exception:  # one row's fault must not stop the sweep for all the others
            logger.exception("%s %s could not be taken back", job._meta.label, job.pk)


def _republish(dropped: QuerySet[Job]) -> None:
    for job in dropped[:REPUBLISH_BATCH]:
        if not publish(job):
            return
        dropped.filter(pk=job.pk).update(check_at=timezone.now() + REPUBLISH_AFTER)
