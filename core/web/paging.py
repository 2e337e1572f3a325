"""Pages of a list, by key instead of by offset, so that a deep page costs the same as the first."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter
from typing import Any, Generic, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import DateTimeField, Model, Q, QuerySet
from django.http import HttpRequest
from django.utils.encoding import escape_uri_path
from django_filters import FilterSet

from core.errors import Refusal
from core.text import quote, storable
from core.web.filters import MomentField

M = TypeVar("M", bound=Model)
PAGE_SIZE = 50


@dataclass(frozen=True)
class Page(Generic[M]):
    rows: list[M]
    next: str | None  # path and query of the following page


def _cursor(rows: QuerySet[M], key: str, after: str) -> object:
    is_time = isinstance(rows.model._meta.get_field(key), DateTimeField)
    return MomentField().clean(after) if is_time else storable(after)


def paginate(request: HttpRequest, rows: QuerySet[M], order: str, parts: Sequence[Q] = ()) -> Page[M]:
    """`order` is a unique column, with a leading `-` for descending.

    If no single index covers `rows`, `parts` splits them into sets that each have one.
    """
    key = order.removeprefix("-")
    if after := request.GET.get("after"):
        try:
            rows = rows.filter(**{f"{key}__{'gt' if key == order else 'lt'}": _cursor(rows, key, after)})
        except (ValueError, ValidationError):
            raise Refusal("invalid", f"after: {quote(after)} is not a place in this list.") from None
    heads = (rows.filter(part).order_by(order)[: PAGE_SIZE + 1] for part in parts or [Q()])
    found = list(heapq.merge(*heads, key=attrgetter(key), reverse=key != order))
    if len(found) <= PAGE_SIZE:
        return Page(found, None)
    query = request.GET.copy()
    last = getattr(found[PAGE_SIZE - 1], key)
    query["after"] = last.isoformat() if isinstance(last, datetime) else str(last)
    return Page(found[:PAGE_SIZE], f"{escape_uri_path(request.path)}?{query.urlencode()}")


def filtered(filters: FilterSet) -> QuerySet[Any]:
    """A bad filter is an error: ignoring it would answer a different question."""
    if not filters.is_valid():
        problems = (f"{name}: {' '.join(messages)}" for name, messages in filters.errors.items())
        raise Refusal("invalid", " ".join(problems))
    rows: QuerySet[Any] = filters.qs
    return rows
