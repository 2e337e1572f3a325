import re
from typing import Any

from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.models import AnonymousUser
from django.db import connection
from django.db.models import Q, QuerySet
from django.forms import DateTimeInput, TextInput
from django_filters import CharFilter, FilterSet

from audit import people
from audit.models import Entry
from core.errors import Forbidden, NotFound
from core.text import canonical, storable
from core.web.filters import Since, Until, WholeNumber

Reader = AbstractBaseUser | AnonymousUser
MAX_FILTER = 300

# The usual questions, as values of the `event` filter.
TOPICS = {
    "Actions that ran": "action.succeeded,action.failed,action.unknown,action.settled",
    "Decisions": "proposal.signed,proposal.approved,proposal.rejected,proposal.reviewed",
    "Turned away": "access.denied,access.refused,access.sign_in_failed",
    "People and tokens": "user,team,token,access.signed_in,access.signed_out",
    "Configuration": "service.created,service.changed,service.retired,runbooks,shifts,tool,freeze",
}

# Hops along the index from one name to the next, where DISTINCT would read every entry.
_NAMES = """
    WITH RECURSIVE seen(name) AS (
        SELECT MIN({0}) FROM audit_entry WHERE {0} > ''
        UNION ALL SELECT (SELECT MIN({0}) FROM audit_entry WHERE {0} > name) FROM seen WHERE name IS NOT NULL
    ) SELECT name FROM seen WHERE name IS NOT NULL
"""
_NAME_QUERIES = {column: _NAMES.format(column) for column in ("event", "actor", "service")}
_TIME = DateTimeInput({"type": "datetime-local"})
_INCIDENT = re.compile(r"(?:inc[- ]?|#)?0*([0-9]+)", re.IGNORECASE)
_TERM = re.compile(r"""["“„]([^"“”]+)["“”]|['‘]([^'’]+)['’](?!\S)|(\S+)""")


def entries(reader: Reader) -> QuerySet[Entry]:
    if not getattr(reader, "may_read_audit", False):
        raise Forbidden("forbidden", "Reading the audit log takes the auditor or admin role.")
    return Entry.objects.all()


def entry(reader: Reader, seq: int) -> Entry:
    if found := entries(reader).filter(seq=seq).first():
        return found
    raise NotFound(f"There is no audit entry {seq}.")


def _names(column: str) -> list[str]:
    with connection.cursor() as cursor:
        cursor.execute(_NAME_QUERIES[column])
        return [str(name) for (name,) in cursor.fetchall()]


def suggestions() -> dict[str, list[str]]:
    """Every event, actor and service in the log."""
    return {column: _names(column) for column in _NAME_QUERIES}


class _Text(CharFilter):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=MAX_FILTER, **options)


def _suggested(label: str, column: str, method: str) -> _Text:
    return _Text(label=label, method=method, widget=TextInput({"list": f"{column}-names"}))


class EntryFilter(FilterSet):
    q = _Text(label="Search", method="search")
    service = _suggested("Service", "service", "in_any_case")
    actor = _suggested("Person", "actor", "in_any_case")
    event = _suggested("Event", "event", "by_event")
    incident = _Text(label="Incident", method="by_incident")
    target = _Text(label="Target")
    proposal = WholeNumber(label="Proposal")
    since = Since(label="From (UTC)", widget=_TIME)
    until = Until(label="To (UTC)", widget=_TIME)

    def search(self, rows: QuerySet[Entry], name: str, value: str) -> QuerySet[Entry]:
        """Every word and quoted phrase, anywhere in the entry."""
        # These hold a person's access before and after, but not the words that their rows show.
        wordless = list(Entry.objects.filter(event=people.CHANGED).exclude(data_text__contains='"detail":'))
        for word in map("".join, _TERM.findall(storable(value))):
            found = Q(data_text__icontains=canonical(word)[1:-1])
            found |= Q(seq__in=[entry.seq for entry in wordless if word.lower() in entry.detail.lower()])
            for column in ("event", "actor", "target", "service", "incident"):
                found |= Q(**{f"{column}__icontains": word})
            rows = rows.filter(found)
        return rows

    def in_any_case(self, rows: QuerySet[Entry], name: str, value: str) -> QuerySet[Entry]:
        """By the names as they are spelt in the log, since `iexact` would leave the index."""
        return rows.filter(**{f"{name}__in": [one for one in _names(name) if one.lower() == value.lower()]})

    def by_event(self, rows: QuerySet[Entry], name: str, value: str) -> QuerySet[Entry]:
        """`proposal.approved` is one event, `proposal` is the whole family, and commas join several."""
        wanted = set(value.lower().replace(",", " ").split())
        return rows.filter(event__in=[one for one in _names(name) if wanted & {one, one.partition(".")[0]}])

    def by_incident(self, rows: QuerySet[Entry], name: str, value: str) -> QuerySet[Entry]:
        number = _INCIDENT.fullmatch(value)
        return rows.filter(incident=f"INC-{number[1]:0>3}" if number else value)
