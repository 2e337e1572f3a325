"""Many rows at once, for a transaction that holds up every other change while it runs."""

from collections.abc import Sequence
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import DateTimeField, Model


def insert(model: type[Model], names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Fields not in `names` take their default. `bulk_create` spends most of its time composing SQL."""
    connection = connections[DEFAULT_DB_ALIAS]
    fields = {field.attname: field for field in model._meta.concrete_fields}
    named = [fields.pop(name) for name in names]
    defaults = [field.get_db_prep_save(field.get_default(), connection) for field in fields.values()]
    times = [index for index, field in enumerate(named) if isinstance(field, DateTimeField)]

    def prepared(row: Sequence[Any]) -> list[Any]:
        values = [*row, *defaults]
        for index in times:
            values[index] = connection.ops.adapt_datetimefield_value(values[index])
        return values

    quote = connection.ops.quote_name
    columns = [quote(str(field.column)) for field in [*named, *fields.values()]]
    marks = ", ".join(["%s"] * len(columns))
    with connection.cursor() as cursor:
        sql = f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(columns)}) VALUES ({marks})"
        cursor.executemany(sql, [prepared(row) for row in rows])
