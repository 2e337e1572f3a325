"""Shifts, read from a table or a calendar."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

from django.utils import timezone

from accounts.models import Team
from core.errors import Refusal, listing
from core.text import quote
from incidents.loading.common import ASSUMED_UTC, Options, check_each, notes_on
from incidents.models import Service
from incidents.oncall.models import MAX_DETAIL, MAX_PERSON
from integrations.files.calendars import Event, is_calendar, parse_calendar, with_levels_applied
from integrations.files.dates import Dates
from integrations.files.rows import Layout, Row
from integrations.files.tables import parse_table
from integrations.files.text import read_text

# Whole calendar years, so that loading the same file tomorrow changes nothing.
YEARS_BACK, YEARS_AHEAD = 1, 2

LAYOUT = Layout(
    "shifts",
    {
        "person": (
            "name",
            "user",
            "user name",
            "engineer",
            "responder",
            "on call",
            "who",
            "subject",
            "user username",
            "email",
            "user email",
        ),
        "start": ("starts at", "starts", "start date", "shift start", "from", "begin"),
        "start_time": (),
        "end": ("ends at", "ends", "end date", "shift end", "to", "until"),
        "end_time": (),
        "team": (),
        "service": (),
        "role": ("level", "layer", "tier"),
        "contact": ("phone", "email", "user email"),
    },
    required=("person",),
)
_ON_CALL = re.compile(r"^[\[(]?on[ -]?call\b[\])]?[\s:–-]*|[\s:–-]+[\[(]?(?:is )?on[ -]?call[\])]?$", re.I)

Scope = tuple[int | None, int | None]  # a team, or a service, or neither
Rota = tuple[Scope, str]  # and a role


@dataclass(frozen=True)
class Entry:
    team_id: int | None
    service_id: int | None
    person: str
    role: str
    contact: str
    starts_at: datetime
    ends_at: datetime

    @property
    def scope(self) -> Scope:
        return self.team_id, self.service_id

    @property
    def rota(self) -> Rota:
        return self.scope, self.role.casefold()


class _Scopes:
    def __init__(self, options: Options) -> None:
        self.teams = {name.lower(): pk for name, pk in Team.objects.values_list("name", "pk")}
        self.services = dict(Service.objects.filter(retired_at=None).values_list("name", "pk"))
        try:
            self.default = self.named(options.team, options.service)
        except LookupError as error:
            raise Refusal("invalid", str(error)) from None

    def named(self, team: str, service: str) -> Scope:
        """A row that names both is for the service, which is the narrower."""
        for kind, name, known in (("team", team, self.teams), ("service", service, self.services)):
            if name and name.lower() not in known:
                raise LookupError(
                    f"There is no {kind} {quote(name)}. {kind.capitalize()}s: {listing(known)}."
                )
        return (None, self.services[service.lower()]) if service else (self.teams.get(team.lower()), None)

    def entry(self, row: Row, start: datetime, end: datetime) -> Entry:
        team, service = row.words("team"), row.words("service")
        try:
            scope = self.named(team, service) if team or service else self.default
        except LookupError as error:
            raise row.error(str(error)) from None
        if not (person := row.words("person", MAX_PERSON)):
            raise row.error("the shift names no person.")
        return Entry(
            *scope, person, row.words("role", MAX_DETAIL), row.words("contact", MAX_DETAIL), start, end
        )


def read_shifts(path: Path, options: Options) -> tuple[list[Entry], list[str]]:
    """The shifts, and notes on what was assumed."""
    text, scopes = read_text(path), _Scopes(options)
    calendar = is_calendar(text) or path.suffix.lower() == ".ics"
    return (_from_calendar if calendar else _from_table)(path, text, scopes, options)


def _from_calendar(path: Path, text: str, scopes: _Scopes, options: Options) -> tuple[list[Entry], list[str]]:
    first, last = timezone.now().year - YEARS_BACK, timezone.now().year + YEARS_AHEAD
    since, until = date(first, 1, 1), date(last + 1, 1, 1)
    events = parse_calendar(path, text, since=since, until=until, zone=options.dates.zone)
    events = with_levels_applied(path, events)

    def read(event: Event) -> Entry:
        summary = " ".join(event.summary[:1000].split())
        # PagerDuty writes `On Call - PERSON - SCHEDULE`.
        person, _, role = _ON_CALL.sub("", re.sub(" [–—] ", " - ", summary)).partition(" - ")
        contact = event.attendees[0] if len(event.attendees) == 1 else ""
        row = Row(path, {"person": person or contact, "role": role, "contact": contact}, event.line)
        if event.end <= event.start:
            raise row.error("the event that starts here has no length. Give it a DTEND.")
        return scopes.entry(row, event.start, event.end)

    notes = [f"Read the shifts of {first} to {last}. Load the calendar again before {last} ends."]
    if any(event.floating for event in events):
        notes.append(ASSUMED_UTC)
    return check_each(events, read), notes


def _from_table(path: Path, text: str, scopes: _Scopes, options: Options) -> tuple[list[Entry], list[str]]:
    table = parse_table(path, text, LAYOUT)
    for row in table.rows:
        for column in ("start", "end"):
            row.values[column] = f"{row.words(column)} {row.words(f'{column}_time')}"
    dates = Dates(table.rows, ("start", "end"), options.dates)
    zone = options.dates.zone or UTC
    whole_days = set()

    def read(row: Row) -> Entry:
        start, end = dates.read(row, "start"), dates.read(row, "end")
        if not start or not end:
            raise row.error(f"{'end' if start else 'start'} is missing.")
        no_time = end.astimezone(zone).time() == time() and not re.search(
            r"(?i):|\d ?am|\d{10}", row.words("end")
        )
        if end < start or (end == start and not no_time):
            raise row.wrong("end", f"is not after start {quote(row.words('start'))}.")
        entry = scopes.entry(row, start, end)
        if no_time:
            whole_days.add(entry)
        return entry

    entries = check_each(table.rows, read)
    notes = notes_on(table, dates)
    # `6th to 12th, 13th to 19th` includes each last day. `6th to 13th, 13th to 20th` cannot.
    starts = {(entry.rota, entry.starts_at) for entry in entries}
    hands_over = any((e.rota, e.ends_at) in starts for e in whole_days if e.starts_at < e.ends_at)
    if whole_days:
        meaning = "the start of that day, when the next shift begins" if hands_over else "the end of that day"
        notes.append(f"An end without a time is read as {meaning}.")
    for index, entry in enumerate(entries):
        if entry in whole_days and (entry.starts_at == entry.ends_at or not hands_over):
            next_day = entry.ends_at.astimezone(zone) + timedelta(days=1)
            entries[index] = replace(entry, ends_at=next_day.astimezone(UTC))
    return entries, notes
