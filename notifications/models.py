from django.db import models
from django.db.models import Q, QuerySet
from django.utils import timezone

from core.models import Job

TESTED = "notification.tested"  # the audit event of a test message that a channel accepted


class Notification(Job):
    """One message to one channel. A row with no channel yet is split by a worker into a row for each."""

    class Result(models.TextChoices):
        SENT = "sent"
        FAILED = "failed"
        OBSOLETE = "obsolete"  # its subject changed before it was sent
        DIGEST = "in_digest"  # another row sends it

    # It runs on the pool of threads, away from reads and executions. Dead channels can hold only this many.
    AT_ONCE = 8
    queue = "agent"
    performer = "notifications.sending.perform"
    recoverer = "notifications.sending.recover"

    kind = models.CharField(max_length=30)  # one of its subject's events
    subject_type = models.CharField(max_length=30)  # a key of `subjects.registry`
    subject_id = models.BigIntegerField(db_index=True)
    subject_status = models.CharField(max_length=30, blank=True)  # when this was queued
    channel = models.CharField(max_length=150, blank=True)  # its name, never its URL
    result = models.CharField(max_length=10, choices=Result, blank=True)
    error = models.TextField(blank=True)
    paused_until = models.DateTimeField(null=True, db_index=True)  # until then, its channel is sent nothing
    # In a storm, the row that sends this one's news with others. That row points to itself.
    digest = models.ForeignKey("self", models.CASCADE, null=True, related_name="digested")

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(fields=["state", "check_at"], name="notifications_sweep"),
            models.Index(fields=["result", "started_at"], name="notifications_by_result"),
            models.Index(fields=["channel", "due_at"], name="notifications_by_channel"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["channel"], condition=Q(state="running") & ~Q(channel=""), name="one_send_at_a_time"
            )
        ]

    def __str__(self) -> str:
        return f"{self.kind.replace('_', '-')} notification to {self.channel or 'its channels'}"

    @classmethod
    def about(cls, subject: models.Model) -> QuerySet["Notification"]:
        return cls.objects.filter(subject_type=subject._meta.model_name, subject_id=subject.pk)

    def is_next(self) -> bool:
        sending = Notification.objects.filter(state=Job.State.RUNNING).exclude(channel="")
        pauses = Notification.objects.filter(channel=self.channel, paused_until__gt=timezone.now())
        return not self.channel or (sending.count() < self.AT_ONCE and not pauses.exists())
