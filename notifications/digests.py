"""In a storm, a channel gets a few messages as they come, and the rest as digests."""

from datetime import timedelta

from django.utils import timezone

from core.jobs import work
from notifications import subjects
from notifications.channels import Channel
from notifications.models import Notification
from notifications.subjects import Message

STORM = 6  # messages to one channel within WINDOW
WINDOW = timedelta(minutes=1)
WAIT_S = 30
MAX_LINES = 15
_WORST_FIRST = ["failure", "warning", "info", "success"]


def enqueue(job: Notification) -> None:
    """Queues a channel's row, or adds it to a digest. Call it inside `audited()`."""
    path = subjects.registry[job.subject_type].digest_path
    alike = [name for name, subject in subjects.registry.items() if subject.digest_path == path]
    recent = Notification.objects.filter(
        channel=job.channel, subject_type__in=alike, due_at__gt=timezone.now() - WINDOW
    )
    if not path or recent[:STORM].count() < STORM:
        work.enqueue(job)
    elif waiting := recent.filter(state=Notification.State.QUEUED).exclude(digest=None).first():
        job.state, job.result, job.digest = Notification.State.DONE, Notification.Result.DIGEST, waiting
        job.save()
    else:
        work.enqueue(job, after_s=WAIT_S)
        job.digest = job
        job.save(update_fields=["digest"])


def message(rows: list[Notification], channel: Channel) -> Message | None:
    """One message for these rows, or None if all are obsolete."""
    current = [subject for row in rows if not (subject := subjects.for_row(row)).is_obsolete()]
    each = [subject.message(in_full=channel.may_know(subject.audience())) for subject in current]
    if len(each) <= 1:
        return each[0] if each else None
    each.sort(key=lambda one: _WORST_FIRST.index(one.tone))
    lines = [". ".join([one.title, *one.lines[:1]]) for one in each[:MAX_LINES]]
    if len(each) > MAX_LINES:
        lines.append(f"And {len(each) - MAX_LINES:,} more.")
    return Message(f"Digest: {len(each):,} messages", current[0].digest_path, lines, each[0].tone)
