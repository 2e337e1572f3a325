from datetime import datetime
from typing import Any

from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.models import AnonymousUser
from django.db import connection
from django.db.models import Q, QuerySet
from django.forms import DateTimeInput, TextInput
from django_filters import CharFilter, DateTimeFilter, FilterSet

from audit.models import Entry
from core.errors import Forbidden, NotFound
from core.filters import WholeNumber
from core.text import canonical, storable

Reader = AbstractBaseUser | AnonymousUser
MAX_FILTER = 300

# Hops along the index from one name to the next, where DISTINCT would read every entry.
_EVENTS = """
    WITH RECURSIVE seen(name) AS (
        SELECT MIN(event) FROM audit_entry
        UNION ALL SELECT (SELECT MIN(event) FROM audit_entry WHERE event > name) FROM seen WHERE name IS NOT NULL
    ) SELECT name FROM seen WHERE name IS NOT NULL
"""


def entries(reader: Reader) -> QuerySet[Entry]:
    if not getattr(reader, "may_read_audit", False):
        raise Forbidden("forbidden", "Reading the audit log takes the auditor or admin role.")
    return Entry.objects.all()


def entry(reader: Reader, seq: int) -> Entry:
    if found := entries(reader).filter(seq=seq).first():
        return found
    raise NotFound(f"There is no audit entry {seq}.")


def events() -> list[str]:
    with connection.cursor() as cursor:
        cursor.execute(_EVENTS)
        return [name for (name,) in cursor.fetchall()]


class _Text(CharFilter):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=MAX_FILTER, **options)


def _time(label: str, method: str) -> DateTimeFilter:
    return DateTimeFilter(label=label, method=method, widget=DateTimeInput({"type": "datetime-local"}))


class EntryFilter(FilterSet):
    q = _Text(label="Search", method="search")
    actor = _Text(label="Person")
    event = _Text(label="Event", method="by_event", widget=TextInput({"list": "events"}))
    service = _Text(label="Service")
    incident = _Text(label="Incident")
    target = _Text(label="Target")
    proposal = WholeNumber(label="Proposal")
    since = _time("From (UTC)", "from_time")
    until = _time("To (UTC)", "to_time")

    def search(self, rows: QuerySet[Entry], name: str, value: str) -> QuerySet[Entry]:
        """Every word, anywhere in the entry."""
        for word in storable(value).split():
            found = Q(data_json__icontains=canonical(word)[1:-1])
            for column in ("event", "actor", "target", "service", "incident"):
                found |= Q(**{f"{column}__icontains": word})
            rows = rows.filter(found)
        return rows

    def by_event(self, rows: QuerySet[Entry], name: str, value: str) -> QuerySet[Entry]:
        """`proposal.approved` is one event; `proposal` is the whole family."""
        if "." in value:
            return rows.filter(event=value)
        return rows.filter(event__in=[event for event in events() if event.partition(".")[0] == value])

    def from_time(self, rows: QuerySet[Entry], name: str, value: datetime) -> QuerySet[Entry]:
        return rows.filter(time__gte=value)

    def to_time(self, rows: QuerySet[Entry], name: str, value: datetime) -> QuerySet[Entry]:
        return rows.filter(time__lte=value)
