"""Incidents from a file. Only ever added: a load must not resolve or reopen one without a signature."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from django.utils import timezone

from audit.recording import record
from core.errors import listing
from core.text import digest, quote
from core.web import live
from incidents.loading.common import Options, Report, applying, check_each, notes_on
from incidents.loading.models import NumberedRow
from incidents.models import MAX_SLUG, MAX_SUMMARY, MAX_TITLE, Incident, Service, incident_number
from integrations.files.dates import Dates
from integrations.files.rows import Layout, Row, fold
from integrations.files.severity import severity_of
from integrations.files.tables import parse_table
from integrations.files.text import read_text

BATCH_SIZE = 1000
LAYOUT = Layout(
    "incidents",
    {
        "id": ("incident id", "incident number", "number"),
        "service": ("service name", "affected service"),
        "title": ("incident title", "name", "short description", "subject"),
        "severity": ("sev", "priority"),
        "status": ("state",),
        "runbook": ("runbook url", "runbook slug"),
        "opened_at": ("opened", "opened on", "started at", "started", "created at", "created", "created on"),
        "resolved_at": ("resolved", "resolved on", "closed at", "closed"),
        "summary": ("description",),
    },
    required=("title", "severity"),
)
_STATUS_WORDS = {
    "open": "open new triggered firing active reopened todo",
    "investigating": "investigating acknowledged inprogress identified monitoring mitigated",
    "resolved": "resolved closed done fixed",
}
_STATUSES = {word: status for status, words in _STATUS_WORDS.items() for word in words.split()}


@dataclass(slots=True)
class Entry:
    row: Row
    incident: Incident  # unsaved. Its number is 0 until a row without an id is given one
    fingerprint: str = ""  # where the row has no id


def load(path: Path, options: Options) -> Report:
    table = parse_table(path, read_text(path), LAYOUT)
    dates = Dates(table.rows, ("opened_at", "resolved_at"), options.dates)
    # History may be of a retired service, or use a name that one has since lost.
    stored = list(Service.objects.all())
    services = {name: one.pk for one in stored for name in one.previous_names}
    services |= {one.name: one.pk for one in stored}
    numbered: dict[int, Row] = {}
    alike: Counter[str] = Counter()

    def read(row: Row) -> Entry:
        incident = _incident(row, dates, services)
        if not incident.number:
            opened_at = None if incident.undated else incident.opened_at
            facts = f"{row.words('service').lower()} {opened_at} {incident.title}"
            alike[facts] += 1
            return Entry(row, incident, digest([facts, alike[facts]]))
        if (first := numbered.setdefault(incident.number, row)) is not row:
            raise row.wrong("id", f"is already used at {first.place}.")
        return Entry(row, incident)

    entries = check_each(table.rows, read)
    report = Report(notes=notes_on(table, dates))
    with applying(options):
        _add(_new(entries, report), report)
        if report.added:
            record("incidents.loaded", actor=options.actor, target=path.name, **report.for_audit())
            live.announce("incidents")
    return report


def _incident(row: Row, dates: Dates, services: dict[str, int]) -> Incident:
    for column in LAYOUT.required:
        if not row.words(column, MAX_TITLE):
            raise row.error(f"{column} is missing.")
    number = incident_number(row.words("id").removesuffix(".0"))
    if number is None and row.words("id"):
        raise row.wrong("id", "must look like INC-001. Without an id, the next free one is given.")
    service = row.words("service").lower()
    if service and service not in services:
        raise row.wrong("service", f"is not loaded. Load services first. Services: {listing(services)}.")
    severity = severity_of(row.words("severity"))
    if severity is None:
        raise row.wrong("severity", "must be SEV1, SEV2 or SEV3, or a word such as P1, critical or low.")
    opened_at, resolved_at = dates.read(row, "opened_at"), dates.read(row, "resolved_at")
    if opened_at and resolved_at and resolved_at < opened_at:
        raise row.wrong("resolved_at", f"is before opened_at {quote(row.words('opened_at'))}.")
    return Incident(
        number=number or 0,
        service_id=services.get(service),
        title=row.words("title", MAX_TITLE),
        severity=severity,
        status=_status(row, resolved_at),
        runbook=row.words("runbook", MAX_SLUG),
        summary=row.text("summary", MAX_SUMMARY),
        opened_at=opened_at or resolved_at or timezone.now(),
        resolved_at=resolved_at,
        undated=opened_at is None,
    )


def _status(row: Row, resolved_at: datetime | None) -> str:
    status = _STATUSES.get(fold(row.words("status") or ("resolved" if resolved_at else "open")))
    if status is None:
        raise row.wrong("status", f"must be one of {listing(Incident.Status.values)}.")
    if resolved_at and status != Incident.Status.RESOLVED:
        raise row.wrong("status", "does not go with a resolved_at. Correct one of them.")
    return status


def _new(entries: list[Entry], report: Report) -> list[Entry]:
    """The entries that are not here yet, each with its number."""
    rows = Incident.objects.values_list("number", "service_id", "title", "severity", "status")
    present = {row[0]: row[1:] for row in rows}
    loaded = dict(NumberedRow.objects.values_list("fingerprint", "incident_id"))
    last = max([0, *present, *(entry.incident.number for entry in entries)])
    new, differing = [], []

    def sort(entry: Entry) -> None:
        nonlocal last
        one = entry.incident
        one.number = one.number or loaded.get(entry.fingerprint) or (last := last + 1)
        if one.number not in present:
            new.append(entry)
            return
        service_id, title, *_ = facts = present[one.number]
        if service_id != one.service_id and fold(title) != fold(one.title):
            raise entry.row.wrong("id", f"belongs to another incident, {quote(title)}. Change or remove it.")
        if facts != (one.service_id, one.title, one.severity, one.status):
            differing.append(one.id)

    check_each(entries, sort)
    report.unchanged = len(entries) - len(new)
    if differing:
        report.notes.append(
            f"A load never edits an incident. These differ from the file: {listing(differing)}."
        )
    return new


def _add(entries: list[Entry], report: Report) -> None:
    Incident.objects.bulk_create([entry.incident for entry in entries], BATCH_SIZE)
    numbered = [NumberedRow(one.fingerprint, one.incident.number) for one in entries if one.fingerprint]
    NumberedRow.objects.bulk_create(numbered, BATCH_SIZE)
    report.added = [entry.incident.id for entry in entries]
