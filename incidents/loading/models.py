from django.db import models


class NumberedRow(models.Model):
    """A row that was loaded without an id. Loading it again adds nothing, however its incident was edited."""

    fingerprint = models.CharField(max_length=64, primary_key=True)
    incident = models.ForeignKey("incidents.Incident", models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return self.fingerprint
