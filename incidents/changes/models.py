from django.db import models
from django.db.models import Q

from incidents.models import Posted, Service


class Change(Posted):
    service = models.ForeignKey(Service, models.PROTECT, related_name="changes", db_index=False)
    kind = models.CharField(max_length=30)  # deploy, config, rollback, or the sender's own word
    summary = models.TextField(blank=True)
    version = models.CharField(max_length=200, blank=True)
    author = models.CharField(max_length=200, blank=True)  # as the sender gives it; nobody has checked
    url = models.URLField(max_length=1000, blank=True)
    time = models.DateTimeField()
    key = models.CharField(max_length=200, blank=True)  # the sender's own id, so that a repeat adds nothing
    proposal = models.PositiveIntegerField(null=True)  # its number, if Seconder made the change

    class Meta:
        ordering = ["-time", "-id"]
        indexes = [
            models.Index(fields=["service", "time"], name="change_by_service"),
            models.Index(fields=["time"], name="change_by_time"),
            # The API lists them as they were recorded.
            models.Index(fields=["service", "id"], name="change_listed_by_service"),
            models.Index(fields=["kind", "id"], name="change_listed_by_kind"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["service", "key"], condition=~Q(key=""), name="change_once")
        ]

    def __str__(self) -> str:
        return f"{self.kind} of {self.service}"
