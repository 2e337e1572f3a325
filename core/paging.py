"""Pages of a list, by key instead of by offset, so that a deep page costs the same as the first."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django_filters import FilterSet

from core.errors import Refusal
from core.text import quote, storable

M = TypeVar("M", bound=Model)
PAGE_SIZE = 50


@dataclass(frozen=True)
class Page(Generic[M]):
    rows: list[M]
    next: str | None  # path and query of the following page


def paginate(request: HttpRequest, rows: QuerySet[M], order: str) -> Page[M]:
    """`order` is a unique column, with a leading `-` for descending."""
    key = order.removeprefix("-")
    if after := request.GET.get("after"):
        try:
            rows = rows.filter(**{f"{key}__{'gt' if key == order else 'lt'}": storable(after)})
        except (ValueError, ValidationError):
            raise Refusal("invalid", f"after: {quote(after)} is not a place in this list.") from None
    found = list(rows.order_by(order)[: PAGE_SIZE + 1])
    if len(found) <= PAGE_SIZE:
        return Page(found, None)
    query = request.GET.copy()
    query["after"] = str(getattr(found[PAGE_SIZE - 1], key))
    return Page(found[:PAGE_SIZE], f"{request.path}?{query.urlencode()}")


def filtered(filters: FilterSet) -> QuerySet[Any]:
    """A bad filter is an error: ignoring it would answer a different question."""
    if not filters.is_valid():
        problems = (f"{name}: {' '.join(messages)}" for name, messages in filters.errors.items())
        raise Refusal("invalid", " ".join(problems))
    rows: QuerySet[Any] = filters.qs
    return rows
