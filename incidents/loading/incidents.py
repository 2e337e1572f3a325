"""Incidents from a file. Only ever added: a load must not resolve or reopen one without a signature."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from audit.recording import COMMAND_LINE, record
from core.errors import listing
from core.text import digest, quote
from core.web import live
from incidents.loading.common import Options, Report, applying, check_each, notes_on
from incidents.loading.incident_rows import LAYOUT, Reader
from incidents.loading.models import NumberedRow
from incidents.models import Incident
from integrations.files.rows import Row, fold
from integrations.files.tables import parse_table
from integrations.files.text import FileError, read_text

BATCH_SIZE = 1000


@dataclass(slots=True)
class Entry:
    row: Row
    incident: Incident  # unsaved. Its number is 0 until a row without an id is given one
    fingerprint: str = ""  # where the row has no id

    def wrong_key(self, cause: str) -> FileError:
        return self.row.wrong(next(filter(self.row.words, ("key", "id", "number", "reference"))), cause)


class Stored(NamedTuple):
    number: int
    reference: str
    opened_at: datetime
    service_id: int | None
    title: str
    severity: str
    status: str


def load(path: Path, options: Options) -> Report:
    table = parse_table(path, read_text(path), LAYOUT)
    reader = Reader(table, options)
    keyed: dict[int | str, Row] = {}
    alike: Counter[str] = Counter()

    def read(row: Row) -> Entry:
        entry = Entry(row, incident := reader.incident(row))
        for key in (incident.number, incident.reference.lower()):
            if key and (first := keyed.setdefault(key, row)) is not row:
                raise entry.wrong_key(f"is already used at {first.place}.")
        if not incident.number:
            opened_at = None if incident.undated else incident.opened_at
            facts = f"{row.words('service').lower()} {opened_at} {incident.title}"
            alike[facts] += 1
            entry.fingerprint = digest([facts, alike[facts]])
        return entry

    entries = check_each(table.rows, read)
    report = Report(notes=[*notes_on(table, reader.dates), *reader.notes])
    with applying(options):
        _add(_new(entries, report), report)
        if report.added:
            record("incidents.loaded", actor=COMMAND_LINE, target=path.name, **report.for_audit())
            live.announce("incidents")
    return report


def _new(entries: list[Entry], report: Report) -> list[Entry]:
    """The entries that are not here yet, each with its number."""
    present = {row[0]: Stored(*row) for row in Incident.objects.values_list(*Stored._fields)}
    referred = {one.reference.lower(): one for one in present.values() if one.reference}
    loaded = dict(NumberedRow.objects.values_list("fingerprint", "incident_id"))
    last = max([0, *present, *(entry.incident.number for entry in entries)])
    new, differing, renumbered = [], [], []

    def sort(entry: Entry) -> None:
        nonlocal last
        one = entry.incident
        known = referred.get(one.reference.lower())
        stored = known or present.get(one.number or loaded.get(entry.fingerprint, 0))
        if stored and one.reference and not known and not _was_loaded_as(stored, one):
            if one.number:
                renumbered.append(one.reference)
            stored, one.number = None, 0
        if not stored:
            one.number = one.number or (last := last + 1)
            new.append(entry)
            return
        if (known or (one.number and not one.reference)) and not _is_same(stored, one):
            raise entry.wrong_key(f"belongs to another incident, {quote(stored.title)}. Change or remove it.")
        one.number = stored.number
        if stored[3:] != (one.service_id, one.title, one.severity, one.status):
            differing.append(one.id)

    check_each(entries, sort)
    report.unchanged = len(entries) - len(new)
    if renumbered:
        report.notes.append(f"Their numbers are taken here, so these get new ones: {listing(renumbered)}.")
    if differing:
        report.notes.append(
            f"A load never edits an incident. These differ from the file: {listing(differing)}."
        )
    return new


def _is_same(stored: Stored, one: Incident) -> bool:
    """Whether a row that has an incident's key is about it, though either may have been edited."""
    if fold(stored.title) == fold(one.title):
        return True
    if one.reference:
        return one.undated or stored.opened_at == one.opened_at
    return stored.service_id == one.service_id


def _was_loaded_as(stored: Stored, one: Incident) -> bool:
    """Whether a tracker's row is here without its key. Its number proves nothing, and titles recur."""
    if stored.reference:
        return False
    if not one.number or stored.opened_at == one.opened_at:
        return True
    is_near = one.undated or abs(stored.opened_at - one.opened_at) < timedelta(days=1)  # in another zone
    return is_near and fold(stored.title) == fold(one.title)


def _add(entries: list[Entry], report: Report) -> None:
    Incident.objects.bulk_create([entry.incident for entry in entries], BATCH_SIZE)
    unkeyed = (one for one in entries if one.fingerprint and not one.incident.reference)
    NumberedRow.objects.bulk_create(
        [NumberedRow(one.fingerprint, one.incident.number) for one in unkeyed], BATCH_SIZE
    )
    report.added = [entry.incident.id for entry in entries]
