from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from typing import Any, Self

from django.db import connection, models
from django.db.models.expressions import RawSQL

from audit import people
from audit.chain import Link, read_data, stamp

# `chain.stamp` in SQL, which is several times faster than making a datetime of each row. Any other spelling of
# a time gives NULL or other text, and so another hash: it would sort, and so filter, differently.
_STAMP = {
    "sqlite": """CASE WHEN typeof(time) = 'text' AND substr(time, 11, 1) = ' '
        THEN replace(time, ' ', 'T') || CASE length(time) WHEN 19 THEN '.000000Z' ELSE 'Z' END END""",
    "postgresql": """CASE WHEN time >= '0001-01-01 00:00Z'
        THEN to_char(time AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"') END""",
}
# Each filter, and each pair of those that can match much of the log. Among equals, SQLite takes the later one.
_FILTERED_BY = (
    *("event", "actor", "service", "target", "incident", "proposal"),
    *("actor event", "service event", "service actor"),
)


class Entry(models.Model):
    """One thing that happened. Actor and target are plain values, so removing either removes no history."""

    seq = models.BigIntegerField(primary_key=True)
    time = models.DateTimeField()
    event = models.CharField(max_length=60)
    actor = models.CharField(max_length=150)
    target = models.CharField(max_length=300)
    service = models.CharField(max_length=100, blank=True)
    incident = models.CharField(max_length=30, blank=True)
    proposal = models.BigIntegerField(null=True)
    # Text, not a JSON column: PostgreSQL would respell it, and the hash covers these very bytes.
    data_text = models.TextField(db_column="data")
    previous_hash = models.CharField(max_length=64)
    hash = models.CharField(max_length=64)

    class Meta:
        verbose_name_plural = "entries"
        indexes = [
            models.Index(fields=["time"], name="audit_by_time"),
            *(
                models.Index(fields=[*columns.split(), "seq"], name=f"audit_by_{columns.replace(' ', '_')}")
                for columns in _FILTERED_BY
            ),
        ]

    def __str__(self) -> str:
        return f"{self.seq} {self.event}"

    @classmethod
    def of(cls, link: Link) -> Self:
        return cls(**link._asdict() | {"time": datetime.fromisoformat(link.time)})

    @cached_property
    def data(self) -> dict[str, Any]:
        return read_data(self.data_text)

    @property
    def detail(self) -> str:
        """What happened, in words, where the event's name does not say."""
        before, after = self.data.get("before"), self.data.get("after")
        if self.event == people.CHANGED and isinstance(before, dict) and isinstance(after, dict):
            return people.describe_change(before, after)
        return str(self.data.get("detail") or self.data.get("reason") or "")

    @property
    def link(self) -> Link:
        time = stamp(self.time) if self.time else ""  # SQLite gives None for a garbled one
        return Link(
            *(self.seq, time, self.event, self.actor, self.target, self.service, self.incident),
            *(self.proposal, self.data_text, self.previous_hash, self.hash),
        )

    @property
    def matches_hash(self) -> bool:
        return self.link.matches_hash()


def links(rows: models.QuerySet[Entry], chunk: int) -> Iterator[Link]:
    """These entries as they are stored, read `chunk` at a time."""
    time = RawSQL(_STAMP[connection.vendor], [], output_field=models.TextField())
    columns = [time if field.name == "time" else field.name for field in Entry._meta.fields]
    return map(Link._make, rows.values_list(*columns).iterator(chunk))


class AttemptWindow(models.Model):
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
        constraints = [models.UniqueConstraint(fields=["event", "actor", "kind"], name="one_window_each")]

    def __str__(self) -> str:
        return f"{self.event} by {self.actor}"
