import json
from functools import cached_property
from typing import Any

from django.db import models

from audit.chain import Link, stamp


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
        """A damaged entry must still be shown, and exported."""
        try:
            data = json.loads(self.data_json)
        except ValueError:
            data = None
        return data if isinstance(data, dict) else {"unreadable": self.data_json}

    @property
    def link(self) -> Link:
        return Link(
            *(self.seq, stamp(self.time), self.event, self.actor, self.target, self.service, self.incident),
            *(self.proposal, self.data_json, self.previous_hash, self.hash),
        )

    @property
    def matches_hash(self) -> bool:
        return self.hash == self.link.true_hash()


class Tally(models.Model):
    """Counts attempts of one kind for a while, so that a flood of them becomes one entry."""

    event = models.CharField(max_length=60)
    actor = models.CharField(max_length=150)
    kind = models.CharField(max_length=150)
    since = models.DateTimeField()
    recorded = models.PositiveIntegerField(default=0)  # those that got an entry of their own
    counted = models.PositiveBigIntegerField(default=0)  # the rest
    targets = models.JSONField(default=dict)  # how many of the rest went to each
    addresses = models.JSONField(default=dict)  # and came from each

    class Meta:
        verbose_name_plural = "tallies"
        constraints = [models.UniqueConstraint(fields=["event", "actor", "kind"], name="one_tally_each")]

    def __str__(self) -> str:
        return f"{self.event} by {self.actor}"
