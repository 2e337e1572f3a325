"""A table's rows as JSON Lines, in a form that does not depend on the database."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

from django.apps.registry import Apps
from django.db import connection, transaction
from django.db.models import Field, JSONField, Model

BATCH = 1000


def stored_models(apps: Apps) -> dict[str, type[Model]]:
    found = apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in found if model._meta.managed and not model._meta.proxy}


@contextmanager
def snapshot() -> Iterator[None]:
    """Every read inside sees one moment, and no writer waits."""
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
    else:
        with connection.cursor() as cursor:
            cursor.execute("BEGIN DEFERRED")  # atomic() would take the write lock
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")


def _fields(model: type[Model]) -> "dict[str, Field[Any, Any]]":
    return {field.attname: field for field in model._meta.concrete_fields}


def dump(model: type[Model], file: IO[bytes]) -> int:
    """The first line names the columns. Returns the number of rows."""
    names, count = list(_fields(model)), 0
    file.write(json.dumps(names).encode() + b"\n")
    rest = rows = model._base_manager.order_by("pk").values_list(*names)
    while batch := list(rest[:BATCH]):
        for row in batch:
            file.write(json.dumps(row, default=str).encode() + b"\n")  # str() keeps a time's microseconds
        count += len(batch)
        rest = rows.filter(pk__gt=batch[-1][names.index(model._meta.pk.attname)])
    return count


def _for_database(field: "Field[Any, Any]", value: Any) -> Any:
    if isinstance(field, JSONField) and not field.null:  # here None is JSON's null, not SQL's
        return field.get_db_prep_value(value, connection)
    return field.get_db_prep_save(field.to_python(value), connection)


def load(model: type[Model], lines: Iterable[bytes]) -> None:
    """In SQL, because the ORM would stamp rows with the present time."""
    rows = map(json.loads, lines)
    fields = [_fields(model)[name] for name in next(rows)]
    quote = connection.ops.quote_name
    columns, places = ", ".join(quote(str(field.column)) for field in fields), ", ".join(["%s"] * len(fields))
    with connection.cursor() as cursor:
        while batch := list(islice(rows, BATCH)):
            values = [[_for_database(*pair) for pair in zip(fields, row, strict=True)] for row in batch]
            cursor.executemany(
                f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({places})", values
            )
