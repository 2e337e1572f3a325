"""Filters by time, for a list that goes by its primary key.

Times mostly rise with the key, but a clock can step back and a sender can backdate. So an index holds the times
of each block of keys, and a filter hops along it to the first or last key that matches. The list then reads only
between those.
"""

from datetime import datetime
from typing import Any

from django.db import connection
from django.db.models import F, Index, Model, QuerySet
from django_filters import FilterSet

from core.filters import Moment

BLOCK = 4096

# Plus zero, or the database would walk the whole table by key.
_EDGE = """
    WITH RECURSIVE hop(block) AS (
        SELECT {near}({block}) FROM {table}
        UNION ALL SELECT (SELECT {near}({block}) FROM {table} WHERE {block} {onward} block) FROM hop
        WHERE NOT (SELECT {far}(time) FROM {table} WHERE {block} = block) {onward}= %s
    ) SELECT {near}({key} + 0) FROM {table} WHERE {block} = (SELECT {far}(block) FROM hop) AND time {onward}= %s
"""
_FIRST = {"near": "MIN", "far": "MAX", "onward": ">"}
_LAST = {"near": "MAX", "far": "MIN", "onward": "<"}


def span_index(key: str, name: str) -> Index:
    """What a model needs for `Since` and `Until`, beside a column `time`."""
    return Index(F(key) / BLOCK, F("time"), F(key), name=name)


def _edge(model: type[Model], direction: dict[str, str], moment: datetime) -> int | None:
    key = model._meta.pk.column
    statement = _EDGE.format(table=model._meta.db_table, key=key, block=f"{key} / {BLOCK}", **direction)
    with connection.cursor() as cursor:
        cursor.execute(statement, [connection.ops.adapt_datetimefield_value(moment)] * 2)
        found: int | None = cursor.fetchone()[0]
    return found


class Since(Moment):
    def filter(self, rows: QuerySet[Any], value: datetime | None) -> QuerySet[Any]:
        if value is None:
            return rows
        first = _edge(rows.model, _FIRST, value)
        return rows.none() if first is None else rows.filter(time__gte=value, pk__gte=first)


class Until(Moment):
    parent: FilterSet

    def filter(self, rows: QuerySet[Any], value: datetime | None) -> QuerySet[Any]:
        if value is None:
            return rows
        rows = rows.filter(time__lte=value)
        if self.parent.data and self.parent.data.get(
            "after"
        ):  # a closer bound, and SQLite would seek by ours instead
            return rows
        last = _edge(rows.model, _LAST, value)
        return rows.none() if last is None else rows.filter(pk__lte=last)
