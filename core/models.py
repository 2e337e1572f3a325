from typing import ClassVar

from django.db import models
from django.utils import timezone

from core import tracing


class Job(models.Model):
    """A row that a worker must act on. `core.jobs.work` publishes, claims, leases and sweeps every kind."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"

    queue: ClassVar[str]
    # Dotted paths of functions that take the row, so that only the process that runs one imports it.
    performer: ClassVar[str]
    recoverer: ClassVar[str]  # called instead when the worker is lost, or `performer` raises
    read_with: ClassVar[tuple[str, ...]] = ()  # related rows that its performer always needs

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    attempts = models.PositiveIntegerField(default=0)
    worker = models.CharField(max_length=300, blank=True)
    origin = models.CharField(max_length=49, blank=True, default=tracing.origin)
    due_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    # While running, the end of the lease. While queued, when to publish it again.
    check_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True
        indexes = [models.Index(fields=["state", "check_at"], name="%(class)s_sweep")]

    def time_limit(self) -> float | None:
        """Seconds after which the worker process is killed. Only a prefork pool can do that."""
        return None

    def bulkhead(self) -> str:
        """The source that it may hang on, if any. Jobs with the same one share a part of their pool."""
        return ""

    def left_bulkhead(self) -> None:
        """Called once it has left its bulkhead, to wake a job that found it full."""

    def is_next(self) -> bool:
        """False while another row must go first."""
        return True


class Heartbeat(models.Model):
    """A running process."""

    process = models.CharField(max_length=300, primary_key=True)
    role = models.CharField(max_length=20)
    seen_at = models.DateTimeField()
    key_mark = models.CharField(max_length=16, blank=True)  # equal in processes that share a secret key

    def __str__(self) -> str:
        return f"{self.role} {self.process}"


class Notice(models.Model):
    """Says that something under a topic changed, so that open pages fetch it again."""

    topic = models.CharField(max_length=100)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.topic


class Tally(models.Model):
    """One series of `core.metrics`, summed over every process."""

    series = models.CharField(max_length=500, primary_key=True)  # JSON: its name, then its labels' values
    value = models.FloatField()

    def __str__(self) -> str:
        return self.series
