from django.db import models
from django.db.models import Q
from django.utils import timezone

from accounts.models import User
from incidents.models import Incident

MAX_NOTE = 4000


class Note(models.Model):
    incident = models.ForeignKey(Incident, models.PROTECT, related_name="notes")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    by_agent = models.BooleanField(default=False)  # saved by a tool call in the author's name
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-id"]
        constraints = [models.CheckConstraint(name="note_has_text", condition=~Q(text=""))]

    def __str__(self) -> str:
        return f"note {self.pk}"

    @property
    def byline(self) -> str:
        for_a_person = self.by_agent and not self.author.is_system
        return f"the agent, for {self.author}" if for_a_person else self.author.display_name
