"""Searching a source, whichever kind it is."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from integrations.errors import IntegrationError
from integrations.logs import files, loki
from integrations.logs.excerpt import excerpt
from integrations.logs.records import Record
from integrations.logs.scan import Filter, Report, in_utc
from integrations.logs.source import LogSource


@dataclass(frozen=True)
class Entry:
    text: str
    time: datetime | None
    level: str | None


@dataclass(frozen=True)
class SearchResult:
    entries: list[Entry]
    truncated: bool
    searched: str
    left_out: list[str]


def search(
    source: LogSource,
    *,
    query: str = "",
    limit: int = 20,
    since: datetime | None = None,
    until: datetime | None = None,
    level: str | None = None,
) -> SearchResult:
    """The newest records that hold `query` in any case, at `level` or worse."""
    require_positive(limit)
    query = query.encode(errors="replace").decode()
    wanted, report = Filter(query, in_utc(since), in_utc(until), level), Report()
    records = islice(read(source, wanted, report), limit + 1)
    entries = [Entry(excerpt(record.text, query), record.time, record.level) for record in records]
    if all(entry.time for entry in entries):  # threads may write slightly out of order
        entries.sort(key=lambda entry: entry.time or 0, reverse=True)
    return SearchResult(
        entries=entries[:limit],
        truncated=len(entries) > limit or report.stopped,
        searched=f"Searched {report.searched}{wanted.describe()}.",
        left_out=report.left_out(),
    )


def check(source: LogSource) -> str:
    """Says that the source can be read, or raises with the cure."""
    return loki.check(source) if source.loki else files.check(source)


def read(source: LogSource, wanted: Filter, report: Report) -> Iterator[Record]:
    return loki.read(source, wanted, report) if source.loki else files.read(source, wanted, report)


def require_positive(limit: int) -> None:
    if limit < 1:
        raise IntegrationError("The limit must be at least 1.")
