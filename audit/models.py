import json
from functools import cached_property
from typing import Any

from django.db import models


class Entry(models.Model):
    """One thing that happened. Actor and target are plain values, so removing either removes no history."""

    seq = models.BigIntegerField(primary_key=True)
    time = models.DateTimeField(db_index=True)
    event = models.CharField(max_length=60)
    actor = models.CharField(max_length=150)
    target = models.CharField(max_length=300)
    service = models.CharField(max_length=100, blank=True)
    incident = models.CharField(max_length=30, blank=True)
    proposal = models.BigIntegerField(null=True)
    # Text, not a JSON column: PostgreSQL would respell it, and the hash covers these very bytes.
    data_json = models.TextField(db_column="data")
    previous_hash = models.CharField(max_length=64)
    hash = models.CharField(max_length=64)

    class Meta:
        verbose_name_plural = "entries"
        indexes = [
            models.Index(fields=[column, "seq"], name=f"audit_by_{column}")
            for column in ("event", "actor", "target", "service", "incident", "proposal")
        ]

    def __str__(self) -> str:
        return f"{self.seq} {self.event}"

    @cached_property
    def data(self) -> dict[str, Any]:
        data: dict[str, Any] = json.loads(self.data_json)
        return data
