from django.db import models


class RunbookWords(models.Model):
    """What search knows of one runbook: `incidents.runbooks.ranking` writes and reads it."""

    runbook = models.OneToOneField(
        "incidents.Runbook", models.CASCADE, primary_key=True, related_name="words"
    )
    counts = models.TextField()

    def __str__(self) -> str:
        return f"words of runbook {self.pk}"
