from django.db import models
from django.db.models import Q

from incidents.models import MAX_TITLE, Incident, Posted

FLAPPING_FIRINGS = 4


class Alert(models.Model):
    """One firing of an alert, from its start to its end. Firing again makes another row."""

    class Status(models.TextChoices):
        FIRING = "firing"
        SILENCED = "silenced"  # or inhibited: Alertmanager says that it goes on, and holds it back
        VANISHED = "vanished"  # its monitor lost sight of it, which is no recovery
        RESOLVED = "resolved"
        MOVED = "moved"  # it outlasted its incident, and goes on in the next

    # None for one first heard of as ended. It is kept so that its firing, arriving late, opens nothing.
    incident = models.ForeignKey(Incident, models.PROTECT, null=True, related_name="alerts", db_index=False)
    key = models.CharField(max_length=32)  # the same for every firing of one alert
    scope = models.CharField(max_length=32, blank=True)  # a digest of the service names that it gave
    latest = models.BooleanField(default=True)  # of the rows with this key and scope
    source = models.CharField(max_length=20)
    status = models.CharField(max_length=8, choices=Status)
    severity = models.CharField(max_length=4, choices=Incident.Severity)
    name = models.CharField(max_length=MAX_TITLE)
    summary = models.TextField(blank=True)
    description = models.TextField(blank=True)
    labels = models.JSONField(default=dict)
    url = models.TextField(blank=True)
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)  # missing too when only its firing again showed that it ended
    previous_start = models.DateTimeField(null=True)  # of the firing before it
    as_of = models.DateTimeField(null=True)  # the time of the last event, by the sender's clock
    # When its monitor should have repeated it. None if that monitor never repeats, or has told of its end.
    due_at = models.DateTimeField(null=True)
    # Firings in a row in one incident, each soon after the last.
    streak = models.PositiveIntegerField(default=1)

    class Meta:
        indexes = [
            models.Index(fields=["incident", "id"], name="alert_by_incident"),
            models.Index(fields=["incident", "status", "id"], name="alert_by_status"),
            models.Index(fields=["due_at"], name="alert_by_due", condition=Q(due_at__isnull=False)),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["key", "scope"], condition=Q(latest=True), name="one_latest_firing"
            ),
            models.CheckConstraint(
                name="alert_status",
                condition=Q(status__in=["firing", "silenced", "vanished", "resolved", "moved"]),
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def flapping(self) -> bool:
        return self.streak >= FLAPPING_FIRINGS

    @property
    def is_unheard(self) -> bool:
        """Its monitor stopped sending it without telling of its end."""
        return self.due_at is not None and self.status != self.Status.FIRING


class Repeat(models.Model):
    """How often a monitor has sent one set of firing alerts; or, for a route, the last set that showed it."""

    key = models.CharField(max_length=32, primary_key=True)
    heard_at = models.DateTimeField()
    gaps = models.JSONField(default=list)  # the last few, in seconds

    def __str__(self) -> str:
        return self.key


class Watchdog(models.Model):
    """An alert that always fires, to show that its monitor works."""

    key = models.CharField(max_length=32, unique=True)
    origin = models.TextField(blank=True)  # its labels, which tell one cluster's from another's
    started_at = models.DateTimeField(null=True)
    heard_at = models.DateTimeField()
    due_at = models.DateTimeField()  # after this, monitoring has gone quiet
    announced = models.BooleanField(default=False)  # open pages were told that it is overdue

    def __str__(self) -> str:
        return f"Watchdog ({self.origin})" if self.origin else "Watchdog"


class AlertPost(Posted):
    """The first time that a token added, changed or ended an alert of an incident."""

    incident = models.ForeignKey(Incident, models.PROTECT, related_name="alert_posts", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["incident", "token"], name="one_post_per_token")]

    def __str__(self) -> str:
        return f"{self.token} on {self.incident}"
