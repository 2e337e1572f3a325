from typing import Any

from django.db import models
from django.utils import timezone

from accounts.models import User
from incidents.models import Incident, Service

MAX_CAUSE = 1000


class Finding(models.Model):
    """A result of `rank_causes`, made from only what everyone who may see the incident may see."""

    incident = models.ForeignKey(Incident, models.PROTECT, related_name="findings")
    ranking = models.JSONField()
    service = models.ForeignKey(Service, models.PROTECT, null=True, related_name="+")  # of the first cause
    kind = models.CharField(max_length=20, blank=True)
    thin = models.BooleanField()
    prompted_by = models.CharField(max_length=200, blank=True)  # such as "a new alert"
    difference = models.TextField(blank=True)  # from the finding before it
    created_at = models.DateTimeField(default=timezone.now)
    checked_at = models.DateTimeField(default=timezone.now)  # when it was last found to hold

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return str(self.ranking["summary"])

    @property
    def cause(self) -> dict[str, Any]:
        return dict(next(iter(self.ranking["causes"]), {}))

    @property
    def remedy(self) -> dict[str, Any] | None:
        """`action` and `arguments`. A guess has none."""
        return None if self.thin else self.cause.get("remedy")


class RecordedCause(models.Model):
    """An incident's true cause, as a person gave it."""

    incident = models.OneToOneField(Incident, models.PROTECT, primary_key=True, related_name="recorded_cause")
    service = models.ForeignKey(Service, models.PROTECT, null=True, related_name="+")
    text = models.TextField(blank=True)
    found_right = models.BooleanField(null=True)  # whether the finding had named it. None if there was none
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        if self.service and not self.text.startswith(f"{self.service} "):
            return f"{self.service}: {self.text}" if self.text else str(self.service)
        return self.text
