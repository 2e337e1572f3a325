"""An on-call schedule. A file replaces the period it covers, for the roles that it names in each team or service."""

from dataclasses import asdict, fields, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from django.utils import timezone

from audit.recording import COMMAND_LINE, record
from core.web import live
from incidents.loading.common import Options, Report, applying
from incidents.loading.shifts import Entry, Rota, read_shifts
from incidents.oncall.models import Shift
from integrations.files.text import FileError

BATCH = 2000


def load(path: Path, options: Options) -> Report:
    entries, notes = read_shifts(path, options)
    if not entries:
        raise FileError(path, " ".join(["found no shifts.", *notes]))
    report = Report(notes=notes)
    if max(entry.ends_at for entry in entries) < timezone.now():
        report.notes.append("Every shift in this file is over.")
    with applying(options):
        _apply(dict.fromkeys(entries), report, prune=options.prune)
        if report.changes:
            # Counts only: the audit log is for ever, and a schedule names people by phone or address.
            counts: dict[str, Any] = {kind: {"count": len(names)} for kind, names in report.changes.items()}
            record("shifts.loaded", actor=COMMAND_LINE, target=path.name, **counts)
            live.announce("services")
    return report


def _name(entry: Entry) -> str:
    return f"{entry.person} {entry.starts_at:%Y-%m-%d}"


def _apply(entries: dict[Entry, None], report: Report, *, prune: bool) -> None:
    periods: dict[Rota, tuple[datetime, datetime]] = {}
    for entry in entries:
        start, end = periods.get(entry.rota, (entry.starts_at, entry.ends_at))
        periods[entry.rota] = (min(start, entry.starts_at), max(end, entry.ends_at))
    rows = Shift.objects.order_by("starts_at").values_list("pk", *(field.name for field in fields(Entry)))
    present = {pk: Entry(*values) for pk, *values in rows}
    scopes = {scope for scope, _ in periods}
    absent = {pk: old for pk, old in present.items() if old not in entries and old.scope in scopes}
    kept = set(present.values())
    fresh = [entry for entry in entries if entry not in kept]
    report.unchanged = len(entries) - len(fresh)
    gone, later = [], 0
    for pk, old in absent.items():
        outside = _outside(old, *periods[old.rota]) if old.rota in periods else [old]
        if outside == [old] and not prune:
            later += old.ends_at > timezone.now()
            continue
        gone.append(pk)
        fresh += [] if prune else outside
    if later:
        report.notes.append(
            f"Coming shifts outside this file's period or roles, and kept: {later}. --prune removes them."
        )
    report.added, report.removed = [_name(entry) for entry in fresh], [_name(absent[pk]) for pk in gone]
    for index in range(0, len(gone), BATCH):
        Shift.objects.filter(pk__in=gone[index : index + BATCH]).delete()
    Shift.objects.bulk_create((Shift(**asdict(entry)) for entry in fresh), BATCH)


def _outside(shift: Entry, start: datetime, end: datetime) -> list[Entry]:
    """What is left of a shift once this period is taken out, so that a one-day swap leaves no gap."""
    before = replace(shift, ends_at=min(shift.ends_at, start))
    after = replace(shift, starts_at=max(shift.starts_at, end))
    return [part for part in (before, after) if part.starts_at < part.ends_at]
