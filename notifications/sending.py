"""A worker's side: splits a notification into a row for each channel, sends those, and tries again."""

import logging
from datetime import timedelta

from django.utils import timezone

from audit.recording import audited, record
from core import pool
from core.jobs import work
from core.web import live
from integrations.errors import IntegrationError
from notifications import channels, delivery, digests, subjects
from notifications.models import Notification

logger = logging.getLogger(__name__)

NOTIFIER = "system:notifier"
# The pause after each failed attempt. The last failure has none: it is given up.
PAUSES_S = (5, 15, 30, 60, 120, 300, 600, 900, 1800)
# After a 429, the whole channel waits this long.
RATE_LIMIT_PAUSE = timedelta(minutes=2)


def perform(job: Notification) -> None:
    subject = subjects.for_row(job)
    try:
        if not job.digest_id and subject.is_obsolete():
            work.finish(job, result=Notification.Result.OBSOLETE)
        elif job.channel:
            _send(job)
        else:
            _split(job, subject.audience())
    except delivery.RateLimited as error:
        work.held(job).update(paused_until=timezone.now() + RATE_LIMIT_PAUSE)
        _try_again(job, str(error), at_least_s=RATE_LIMIT_PAUSE.total_seconds())
    except IntegrationError as error:
        _try_again(job, str(error))
    live.announce("notifications")
    # One that was turned away while this held the channel need not wait for the sweep.
    due = Notification.objects.filter(state=Notification.State.QUEUED, due_at__lte=timezone.now())
    if job.channel and (following := due.filter(channel=job.channel).first()):
        work.wake(following)


def recover(job: Notification) -> None:
    """It may have been sent already, but a repeated message does less harm than a lost one."""
    _try_again(job, "The worker stopped, or failed, while sending it.")


def _split(job: Notification, audience: subjects.Audience) -> None:
    names = [channel.name for channel in channels.load() if channel.hears(job.kind, audience)]
    if not names and audience.if_unheard:
        _give_up(job, audience.if_unheard)
        return
    same = {name: getattr(job, name) for name in ("kind", "subject_type", "subject_id", "subject_status")}
    with audited():
        if work.finish(job, error=""):
            for name in names:
                digests.enqueue(Notification(channel=name, **same))


def _send(job: Notification) -> None:
    channel = channels.named(job.channel)
    if channel is None:
        _give_up(job, "This channel has been removed or renamed.")
        return
    rows = [job]
    if job.digest_id:
        with audited():  # so that a row that is being added just now is not missed
            rows = list(job.digested.all())
    if not (message := digests.message(rows, channel)):
        work.finish(job, result=Notification.Result.OBSOLETE)
        return
    pool.release()
    delivery.deliver(channel, message)
    work.finish(job, result=Notification.Result.SENT, error="")


def _try_again(job: Notification, error: str, *, at_least_s: float = 0) -> None:
    logger.warning("The %s, about %s %s, failed: %s", job, job.subject_type, job.subject_id, error)
    if job.attempts > len(PAUSES_S):
        _give_up(job, error)
    else:
        work.requeue(job, delay_s=max(PAUSES_S[job.attempts - 1], at_least_s), error=error)


def _give_up(job: Notification, error: str) -> None:
    details = subjects.for_row(job).audit_columns()
    details.update(kind=job.kind, channel=job.channel, attempts=job.attempts, error=error)
    with audited():
        if work.finish(job, result=Notification.Result.FAILED, error=error):
            record("notification.failed", actor=NOTIFIER, **details)
