"""Many rows at once, for a transaction that holds up every other change while it runs."""

from collections.abc import Sequence
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import DateTimeField, Model

MAX_PARAMETERS = 999  # in one statement, on older SQLite


def insert(model: type[Model], names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Fields not in `names` take their default. `bulk_create` spends most of its time composing SQL."""
    connection = connections[DEFAULT_DB_ALIAS]
    # The database numbers the rows. PostgreSQL does so only if the column is left out.
    fields = {one.attname: one for one in model._meta.concrete_fields if one is not model._meta.auto_field}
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
    start = f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(columns)}) VALUES "
    marks = f"({', '.join(['%s'] * len(columns))})"
    size = MAX_PARAMETERS // len(columns)
    with connection.cursor() as cursor:
        for batch in (rows[index : index + size] for index in range(0, len(rows), size)):
            values = [value for row in batch for value in prepared(row)]
            cursor.execute(start + ", ".join([marks] * len(batch)), values)
