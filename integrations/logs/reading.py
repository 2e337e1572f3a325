"""Searching a source, whichever kind it is."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from integrations.errors import IntegrationError
from integrations.logs import files, loki
from integrations.logs.excerpt import excerpt
from integrations.logs.levels import severity
from integrations.logs.records import Record
from integrations.logs.scan import Filter, Report, in_utc
from integrations.logs.source import LogSource

COUNTED_RECORDS = 2000  # among so many, a search by level counts those that have none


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
    wanted = Filter(query, in_utc(since), in_utc(until), level)
    records, report = (_newest_at_level if level else _newest)(source, wanted, limit + 1)
    entries = [Entry(excerpt(record.text, query), record.time, record.level) for record in records]
    if all(entry.time for entry in entries):  # threads may write slightly out of order
        entries.sort(key=lambda entry: entry.time or 0, reverse=True)
    return SearchResult(
        entries=entries[:limit],
        truncated=len(entries) > limit or report.stopped,
        searched=f"Searched {report.searched}{wanted.describe()}.",
        left_out=report.left_out(),
    )


def _newest(source: LogSource, wanted: Filter, count: int) -> tuple[list[Record], Report]:
    report = Report()
    return list(islice(read(source, wanted, report), count)), report


def _newest_at_level(source: LogSource, wanted: Filter, count: int) -> tuple[list[Record], Report]:
    """Reading by level passes over lines unparsed, so the newest are first read without it, to count them."""
    report, by_level = Report(), Report()  # they share a deadline
    found: list[Record] = []
    seen = unlevelled = 0
    for record in islice(read(source, replace(wanted, level=None), report), COUNTED_RECORDS):
        seen, unlevelled = seen + 1, unlevelled + (record.level is None)
        if severity(record.level) >= severity(wanted.level):
            found.append(record)
            if len(found) == count:
                break
    sampled = len(found) < count and (seen == COUNTED_RECORDS or report.stopped)
    if sampled and not by_level.out_of_time():
        further = list(islice(read(source, wanted, by_level), count))
        found, report = max(further, found, key=len), by_level
    if unlevelled:
        among = f" of the newest {seen:,}" if sampled or len(found) == count else ""
        report.note(f"Lines with no level, which the level filter left out: {unlevelled:,}{among}.")
    return found, report


def check(source: LogSource) -> str:
    """Says that the source can be read, or raises with the cure."""
    return loki.check(source) if source.loki else files.check(source)


def read(source: LogSource, wanted: Filter, report: Report) -> Iterator[Record]:
    return loki.read(source, wanted, report) if source.loki else files.read(source, wanted, report)


def require_positive(limit: int) -> None:
    if limit < 1:
        raise IntegrationError("The limit must be at least 1.")
