from datetime import datetime
from typing import Self

from django.db.models import QuerySet
from django_filters import CharFilter, FilterSet
from pydantic import BaseModel

from accounts.models import User
from core.text import shorten
from core.web import charts
from core.web.filters import Since, Until
from incidents.changes.models import Change
from incidents.queries import ServiceName, visible_to
from incidents.records import Time


class ChangeRecord(BaseModel):
    service: str
    kind: str
    summary: str
    version: str
    author: str
    url: str
    time: Time

    @classmethod
    def of(cls, change: Change) -> Self:
        fields = {name: getattr(change, name) for name in cls.model_fields}
        return cls(**fields | {"service": change.service.name})


def changes(user: User) -> QuerySet[Change]:
    """Newest first."""
    return Change.objects.filter(visible_to(user)).select_related("service")


def chart_events(user: User, service: str, since: datetime, until: datetime) -> list[charts.Event]:
    """The service's latest changes in the period, to be marked on a chart. Seconder's own runs are among them."""
    made = changes(user).filter(service__name=service, time__range=(since, until))[: charts.MAX_MARKS]
    return [(each.time, shorten(f"{each.kind} {each.version}".strip(), 24)) for each in made]


class ChangeFilter(FilterSet):
    service = ServiceName()
    since = Since()
    until = Until()
    kind = CharFilter(method="by_kind")

    def by_kind(self, rows: QuerySet[Change], name: str, value: str) -> QuerySet[Change]:
        return rows.filter(kind=value.lower())  # as it is stored; `iexact` could not use the index
