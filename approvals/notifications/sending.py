"""A worker's side: splits a notification into a row for each channel, sends those, and tries again."""

import logging
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from approvals import history
from approvals.models import Notification, Status
from approvals.notifications import channels, delivery, messages
from audit.recording import audited, record
from core import pool
from core.jobs import work
from core.web import live
from integrations.errors import IntegrationError

logger = logging.getLogger(__name__)

NOTIFIER = "system:notifier"
# The pause after each failed attempt. The last failure has none: it is given up.
PAUSES_S = (5, 15, 30, 60, 120, 300, 600, 900, 1800)


def perform(job: Notification) -> None:
    try:
        if _is_obsolete(job):
            work.finish(job, result=Notification.Result.OBSOLETE)
        elif job.channel:
            _send(job)
        else:
            _split(job)
    except delivery.Undelivered as error:
        _try_again(job, str(error))
        _pause(job.channel, min(error.pause_s, max(PAUSES_S)))
    except IntegrationError as error:
        _try_again(job, str(error))
    live.announce("notifications")
    # One that was turned away while this held the channel need not wait for the sweep.
    due = Notification.objects.filter(state=Notification.State.QUEUED, due_at__lte=timezone.now())
    if job.channel and (following := due.filter(channel=job.channel).first()):
        work.wake(following)


def _is_obsolete(job: Notification) -> bool:
    """A message is worded when it is sent. An unknown outcome that was settled since has a message of its own."""
    if job.kind in messages.ASKING:
        return job.proposal.status != Status.PENDING
    return job.kind == Notification.Kind.OUTCOME and job.about not in ("", job.proposal.status)


def recover(job: Notification) -> None:
    """It may have been sent. Twice is better than never."""
    _try_again(job, "The worker stopped, or failed, while sending it.")


def _split(job: Notification) -> None:
    names = [channel.name for channel in channels.load() if channel.hears(job.kind, job.proposal)]
    if not names and job.kind == Notification.Kind.PROPOSAL:
        _give_up(job, "No channel is set to hear of this service's proposals, so nobody was told.")
        return
    with transaction.atomic():
        if work.finish(job, error=""):
            for name in names:
                work.enqueue(
                    Notification(proposal=job.proposal, kind=job.kind, about=job.about, channel=name)
                )


def _send(job: Notification) -> None:
    channel = next((one for one in channels.load() if one.name == job.channel), None)
    if channel is None:
        _give_up(job, "This channel has been removed or renamed.")
        return
    kind = Notification.Kind(job.kind)
    message = messages.about(kind, job.proposal, in_full=channel.may_know(job.proposal))
    pool.release()
    delivery.deliver(channel, message)
    work.finish(job, result=Notification.Result.SENT, error="")


def _try_again(job: Notification, error: str) -> None:
    logger.warning("The %s, about proposal %s, failed: %s", job, job.proposal_id, error)
    if job.attempts > len(PAUSES_S):
        _give_up(job, error)
    else:
        work.requeue(job, delay_s=PAUSES_S[job.attempts - 1], error=error)


def _pause(channel: str, seconds: int) -> None:
    """For all that wait for the channel. The sweep publishes them afterwards."""
    if seconds:
        until = timezone.now() + timedelta(seconds=seconds)
        waiting = Notification.objects.filter(
            channel=channel, state=Notification.State.QUEUED, due_at__lt=until
        )
        waiting.update(due_at=until, check_at=until)


def _give_up(job: Notification, error: str) -> None:
    with audited():
        if work.finish(job, result=Notification.Result.FAILED, error=error):
            record(
                "notification.failed",
                actor=NOTIFIER,
                **history.columns(job.proposal),
                kind=job.kind,
                channel=job.channel,
                attempts=job.attempts,
                error=error,
            )
