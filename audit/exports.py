"""The log as CSV or JSON Lines, a batch at a time."""

import csv
import io
import json
import re
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from dataclasses import dataclass

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from django.utils import timezone

from audit import queries
from audit.chain import Link
from audit.models import Entry, links
from audit.recording import audited, record
from core import pool
from core.errors import NotFound
from core.text import quote
from core.web.paging import filtered

BATCH = 200
_FORMULA = re.compile(r"[\t\r\n]|[\s\ufeff]*[=+\-@＝＋－＠]")


def _cell(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    # All quoted, so that a spreadsheet that splits on semicolons starts no new cell inside a value.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _json_lines(batch: list[Link]) -> str:
    # ASCII, since some readers end a line at U+2028.
    return "".join(json.dumps({**link._asdict(), "data": link.data}, default=repr) + "\n" for link in batch)


@dataclass(frozen=True)
class Format:
    content_type: str
    heading: str
    write: Callable[[list[Link]], str]


FORMATS = {
    "csv": Format(
        "text/csv; charset=utf-8",
        _csv([[name.removesuffix("_text") for name in Link._fields]]),
        _csv,
    ),
    "jsonl": Format("application/jsonl", "", _json_lines),
}


def export(filters: queries.EntryFilter, kind: str, *, actor: str) -> Iterator[str]:
    """Records the export at once, and returns its pieces: the matching entries before that one, oldest first."""
    if kind not in FORMATS:
        raise NotFound(f"There is no format {quote(kind)}. Use {' or '.join(FORMATS)}.")
    rows = filtered(filters)
    given = {name: value for name, value in filters.form.cleaned_data.items() if value not in ("", None)}
    with audited():
        entry = record("audit.exported", actor=actor, target=kind, filters=given)
    return _pieces(rows.filter(seq__lt=entry.seq).order_by("seq"), FORMATS[kind])


def _pieces(rows: QuerySet[Entry], chosen: Format) -> Iterator[str]:
    """A query for each batch, so that a slow download holds no snapshot open."""
    yield chosen.heading
    batch = list(links(rows[:BATCH], BATCH))
    while batch:
        pool.release()
        yield chosen.write(batch)
        # The new bound replaces the filter's own: given two, SQLite seeks by the first and scans the rest.
        batch = list(links((Entry.objects.filter(seq__gt=batch[-1].seq) & rows)[:BATCH], BATCH))


def download(request: HttpRequest, reader: queries.Reader, kind: str) -> StreamingHttpResponse:
    filters = queries.EntryFilter(request.GET, queries.entries(reader))
    pieces = export(filters, kind, actor=reader.get_username())
    return StreamingHttpResponse(
        # Each kind of server would gather the other's kind of iterator whole.
        _awaited(pieces) if isinstance(request, ASGIRequest) else pieces,
        content_type=FORMATS[kind].content_type,
        headers=attachment(f"audit-{timezone.now():%Y%m%dT%H%M%SZ}.{kind}"),
    )


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}


async def _awaited(pieces: Iterator[str]) -> AsyncIterator[str]:
    while (piece := await sync_to_async(lambda: next(pieces, None))()) is not None:
        yield piece
