from typing import Self

from django.db.models import QuerySet
from django_filters import CharFilter, FilterSet
from pydantic import BaseModel

from accounts.models import User
from core.filters import Moment
from incidents.changes.models import Change
from incidents.queries import visible_to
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
    service = CharFilter("service__name", "iexact")
    since = Moment("time", "gte")
    until = Moment("time", "lte")
    kind = CharFilter(lookup_expr="iexact")
