"""A row as an incident. The tables hold the names that Jira, PagerDuty, Opsgenie and ServiceNow export.

A row with a tracker's key is that tracker's record, and nobody should have to edit it. So what it lacks or has too
much of is settled and reported, where in a row written by hand it is a mistake.
"""

import re
from collections import defaultdict
from datetime import datetime

from django.utils import timezone

from core.errors import listing
from core.text import quote, shorten
from incidents.loading.common import Options
from incidents.models import (
    MAX_REFERENCE,
    MAX_SLUG,
    MAX_SUMMARY,
    MAX_TITLE,
    Incident,
    Service,
    incident_number,
)
from integrations.excerpts import one_line
from integrations.files.dates import Dates
from integrations.files.rows import Layout, Row, Table, fold
from integrations.files.severity import severity_of

# A header goes to the first column that takes it, so `summary` is the title only where nothing else is.
_NAMES = {
    "id": "incident id, alert id",
    "number": "incident number",
    "key": "issue key",
    "reference": "",
    "service": "service name, affected service",
    "components": "component/s, component, affected services, custom field (affected services), "
    "business service, service offering, configuration item, cmdb ci, impacted services, entity",
    "title": "incident title, name, short description, subject, message, summary, description",
    "severity": "sev, custom field (severity)",
    "priority": "priority name",
    "urgency": "",
    "status": "state, incident state",
    "status_category": "",
    "runbook": "runbook url, runbook slug",
    "opened_at": "opened, opened on, started at, started, created at, created, created on, sys created on, "
    "created at date",
    "resolved_at": "resolved, resolved on, resolution date",
    "closed_at": "closed",
    "summary": "description",
}
LAYOUT = Layout(
    "incidents",
    {column: tuple(names.split(", ")) if names else () for column, names in _NAMES.items()},
    required=("title",),
    nested=True,
    several=("components",),
)
_STATUS_WORDS = {
    "open": "open new triggered firing active reopened todo backlog waitingforsupport",
    "investigating": "investigating acknowledged acked inprogress workinprogress identified monitoring "
    "mitigated assigned escalated onhold pending snoozed waitingforcustomer awaitinguserinfo awaitingvendor "
    "awaitingproblem awaitingevidence",
    "resolved": "resolved closed done fixed completed canceled cancelled declined rejected duplicate wontdo "
    "wontfix",
}
_STATUSES = {word: status for status, words in _STATUS_WORDS.items() for word in words.split()}
_NUMBERED_STATES = {"1": "open"} | dict.fromkeys("2345", "investigating") | dict.fromkeys("678", "resolved")
# OPS-12, Q1AB2CD3EF4GH5 or a UUID; not N/A or Subtotal, nor a number that a spreadsheet has mangled.
_KEY = re.compile(r"(?=.*[A-Za-z])(?=.*\d)\w[\w-]*|[A-Z]{7,}", re.ASCII)
_SERVICENOW_NUMBER = re.compile(r"INC\d{7,}", re.IGNORECASE)
MAX_EXPORTED_TEXT = 1_000_000


class Reader:
    """For the rows of one table."""

    def __init__(self, table: Table, options: Options) -> None:
        self.dates = Dates(table.rows, ("opened_at", "resolved_at", "closed_at"), options.dates)
        self.unknown_services = options.unknown_services
        # History may be of a retired service, or use a name that one has since lost.
        stored = list(Service.objects.all())
        self.services = {name: one for one in stored for name in one.previous_names}
        self.services |= {one.name: one for one in stored}
        by_secrecy = sorted(self.services.items(), key=lambda item: item[1].restricted)
        self.folded = {fold(name): one for name, one in by_secrecy}
        self.settled: dict[str, dict[str, None]] = defaultdict(dict)
        for header, column in table.headers.items():
            if column == "title" and fold(header) in ("summary", "description"):
                self._note("Titles are read from", header)

    @property
    def notes(self) -> list[str]:
        return [f"{what}: {listing(where)}." for what, where in self.settled.items()]

    def _note(self, what: str, where: str) -> None:
        self.settled[what][one_line(where, 60)] = None

    def incident(self, row: Row) -> Incident:
        """Unsaved. Its number is 0 where the row gives none."""
        number, reference = _keys(row)
        title, summary = self._texts(row, reference)
        service, severity = self._service(row), self._severity(row, reference)
        opened_at, ending = self.dates.read(row, "opened_at"), "resolved_at"
        if not (resolved_at := self.dates.read(row, ending)):
            resolved_at = self.dates.read(row, ending := "closed_at")
        status = self._status(row, reference, resolved_at)
        if resolved_at and status != Incident.Status.RESOLVED:
            if not reference:
                raise row.wrong("status", f"does not go with a {ending}. Correct one of them.")
            self._note("Reopened, so the time of resolution is left out", reference)
            resolved_at = None
        if opened_at and resolved_at and resolved_at < opened_at:
            raise row.wrong(ending, f"is before opened_at {quote(row.words('opened_at'))}.")
        return Incident(
            number=number,
            reference=reference,
            service_id=service.pk if service else None,
            title=title,
            severity=severity,
            status=status,
            runbook=row.words("runbook", MAX_SLUG),
            summary=summary,
            opened_at=opened_at or resolved_at or timezone.now(),
            resolved_at=resolved_at,
            undated=opened_at is None,
        )

    def _texts(self, row: Row, reference: str) -> tuple[str, str]:
        title = row.words("title", MAX_EXPORTED_TEXT if reference else MAX_TITLE)
        summary = row.text("summary", MAX_EXPORTED_TEXT if reference else MAX_SUMMARY)
        if not title:
            if not (reference and row.words("opened_at")):
                raise row.error("title is missing.")
            self._note("No title, so the first line of the summary, or else the key", reference)
        if len(title) > MAX_TITLE:
            summary = f"{row.text('title', MAX_EXPORTED_TEXT)}\n\n{summary}".strip()
        if len(summary) > MAX_SUMMARY:
            self._note(f"The summary is cut at {MAX_SUMMARY:,} characters", reference)
        title = title or " ".join(summary.partition("\n")[0].split()) or reference
        return shorten(title, MAX_TITLE), shorten(summary, MAX_SUMMARY)

    def _named(self, name: str) -> Service | None:
        return self.services.get(name.lower()) or self.folded.get(fold(name))

    def _service(self, row: Row) -> Service | None:
        name = row.words("service")
        if service := self._named(name):
            return service
        if name and not self.unknown_services:
            cure = "Load services first, or pass --unknown-services"
            raise row.wrong("service", f"is not loaded. {cure}. Services: {listing(self.services)}.")
        parts = (re.split("[,;]", str(cell or "")) for cell in row.values.get("components", []))
        names = [name, *(part.strip() for some in parts for part in some)]
        if found := list(filter(None, map(self._named, names))):
            return max(found, key=lambda one: one.restricted)  # so that it stays hidden
        for one in filter(None, names):
            self._note("Not loaded as services, so their incidents have none, and everyone sees them", one)
        return None

    def _severity(self, row: Row, reference: str) -> str:
        """ServiceNow ranks by priority, and leaves its severity at `3 - Low`."""
        given = [column for column in ("severity", "priority") if row.words(column)]
        if not given and row.words("urgency"):
            given = ["urgency"]
        if not given:
            if not reference:
                raise row.error("severity is missing.")
            self._note("No severity or priority, so SEV3", reference)
            return Incident.Severity.SEV3
        levels = [severity_of(row.words(column)) for column in given]
        if not levels[0] and not (reference and levels[-1]):
            raise row.wrong(given[0], "must be SEV1, SEV2 or SEV3, or a word such as P1, critical or low.")
        known = [level for level in levels if level]
        if levels[0] and fold(row.words("severity")).startswith("sev"):
            return levels[0]
        if len(set(known)) > 1:
            self._note("Severity and priority disagree, so the worse is taken", reference or row.place)
        return min(known)

    def _status(self, row: Row, reference: str, resolved_at: datetime | None) -> str:
        word, by_time = fold(row.words("status")), "resolved" if resolved_at else "open"
        status = _STATUSES.get(fold(row.words("status_category"))) or _STATUSES.get(word)
        if not status and _SERVICENOW_NUMBER.fullmatch(reference):
            status = _NUMBERED_STATES.get(word)
        if status or not word:
            return status or by_time
        if not reference or row.values.keys().isdisjoint(("resolved_at", "closed_at")):
            raise row.wrong("status", f"must be one of {listing(Incident.Status.values)}.")
        self._note(
            "Unknown statuses, read as resolved if they have a time for that, else open", row.words("status")
        )
        return by_time


def _keys(row: Row) -> tuple[int, str]:
    """Its number here, and its key in a tracker."""
    key = row.words("key", MAX_REFERENCE)
    number, reference = 0, row.words("reference", MAX_REFERENCE) or key
    for column in ("id", "number"):
        text = row.words(column, MAX_REFERENCE).removesuffix(".0")
        if not text or (key and text.isdecimal()):  # beside Jira's key, that is a row of its database
            continue
        own = incident_number(text)
        if not own and not _KEY.fullmatch(text):
            if number:
                continue
            raise row.wrong(
                column, "must look like INC-001 or OPS-12. Without an id, the next free one is given."
            )
        if not own or _SERVICENOW_NUMBER.fullmatch(text):
            reference = reference or text
        number = number or own or 0
    return number, reference
