from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.models import AnonymousUser
from django.db.models import QuerySet
from django.forms import DateTimeInput
from django_filters import CharFilter, DateTimeFilter, FilterSet

from audit.models import Entry
from core.errors import Forbidden, NotFound
from core.filters import WholeNumber

Reader = AbstractBaseUser | AnonymousUser


def entries(reader: Reader) -> QuerySet[Entry]:
    if not getattr(reader, "may_read_audit", False):
        raise Forbidden("forbidden", "Reading the audit log takes the auditor or admin role.")
    return Entry.objects.all()


def entry(reader: Reader, seq: int) -> Entry:
    if found := entries(reader).filter(seq=seq).first():
        return found
    raise NotFound(f"There is no audit entry {seq}.")


class EntryFilter(FilterSet):
    event = CharFilter(label="Event", method="by_event")
    actor = CharFilter(label="Actor")
    target = CharFilter(label="Target")
    service = CharFilter(label="Service")
    incident = CharFilter(label="Incident")
    proposal = WholeNumber(label="Proposal")
    since = DateTimeFilter(
        "time", "gte", label="From (UTC)", widget=DateTimeInput({"type": "datetime-local"})
    )
    until = DateTimeFilter("time", "lte", label="To (UTC)", widget=DateTimeInput({"type": "datetime-local"}))

    def by_event(self, rows: QuerySet[Entry], name: str, value: str) -> QuerySet[Entry]:
        """`proposal.approved` is one event; `proposal` is the whole family."""
        return rows.filter(event=value) if "." in value else rows.filter(event__startswith=f"{value}.")
