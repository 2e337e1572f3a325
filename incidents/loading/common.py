"""What every load shares."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from django.db import transaction

from audit.recording import audited
from core.errors import Refusal, listing
from integrations.excerpts import one_line
from integrations.files.dates import Dates, DateStyle
from integrations.files.rows import Table
from integrations.files.text import FileError, progress

T = TypeVar("T")
R = TypeVar("R")

MAX_PROBLEMS = 10


@dataclass(frozen=True)
class Options:
    dry_run: bool = False
    prune: bool = False
    keep: bool = False
    unknown_services: bool = False
    dates: DateStyle = field(default_factory=DateStyle)
    team: str = ""
    service: str = ""


@dataclass
class Report:
    """What a load did, or in a dry run would do. Each list holds names."""

    added: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    retired: list[str] = field(default_factory=list)
    unchanged: int = 0
    notes: list[str] = field(default_factory=list)

    @property
    def changes(self) -> dict[str, list[str]]:
        kinds = {
            "added": self.added,
            "changed": self.changed,
            "removed": self.removed,
            "retired": self.retired,
        }
        return {kind: names for kind, names in kinds.items() if names}

    def for_audit(self) -> dict[str, Any]:
        return {kind: {"count": len(names), "names": listing(names)} for kind, names in self.changes.items()}


@contextmanager
def applying(options: Options) -> Iterator[None]:
    """A dry run takes the same path as a load and is rolled back, so it cannot say anything different."""
    with audited():
        yield
        if options.dry_run:
            transaction.set_rollback(True)


def check_each(items: Iterable[T], check: Callable[[T], R], unit: str = "rows") -> list[R]:
    """Goes on after a problem, so that one run shows several."""
    results, problems = [], []
    for item in progress(items, "Checking", unit):
        try:
            results.append(check(item))
        except FileError as error:
            problems.append(str(error))
            if len(problems) == MAX_PROBLEMS:
                problems.append(f"Stopped after {MAX_PROBLEMS} problems.")
                break
    if problems:
        raise Refusal("invalid", "\n".join(problems))
    return results


def notes_on(table: Table, dates: Dates | None = None) -> list[str]:
    """Whatever was passed over or assumed."""
    notes = []
    if table.skipped:
        notes.append(f"Skipped lines that are not rows: {listing(map(str, table.skipped))}.")
    if table.extra:
        notes.append(f"Ignored columns: {listing(one_line(name, 40) for name in table.extra)}.")
    if dates and dates.assumed_utc:
        notes.append(ASSUMED_UTC)
    return notes


ASSUMED_UTC = "Times without a zone are read as UTC; --timezone names another."
