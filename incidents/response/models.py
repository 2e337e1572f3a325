from django.db import models
from django.utils import timezone

from accounts.models import User
from incidents.models import Incident

MAX_UPDATE = 2000
MAX_FOLLOW_UP = 500
MAX_POSTMORTEM = 500_000


class Update(models.Model):
    """A status update for stakeholders."""

    incident = models.ForeignKey(Incident, models.PROTECT, related_name="updates")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"update {self.pk}"


class FollowUp(models.Model):
    incident = models.ForeignKey(Incident, models.PROTECT, related_name="follow_ups")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    done_at = models.DateTimeField(null=True, db_index=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"follow-up {self.pk}"


class Postmortem(models.Model):
    incident = models.OneToOneField(Incident, models.PROTECT, primary_key=True)
    text = models.TextField()  # Markdown
    edited_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    edited_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"postmortem of {self.incident}"
