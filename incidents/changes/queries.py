from typing import Self

from django.db.models import QuerySet
from django_filters import CharFilter, FilterSet
from pydantic import BaseModel

from accounts.models import User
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


class ChangeFilter(FilterSet):
    service = ServiceName()
    since = Since()
    until = Until()
    kind = CharFilter(method="by_kind")

    def by_kind(self, rows: QuerySet[Change], name: str, value: str) -> QuerySet[Change]:
        return rows.filter(kind=value.lower())  # as it is stored; `iexact` could not use the index
