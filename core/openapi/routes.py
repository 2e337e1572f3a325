"""What each view says of itself."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from django.urls import URLPattern, URLResolver
from django_filters import FilterSet

V = TypeVar("V", bound=Callable[..., Any])
Schema = dict[str, Any]

PREFIX = "api/v1/"


@dataclass(frozen=True)
class Download:
    """A response that is a file of one of these media types."""

    media_types: Sequence[str]


@dataclass(frozen=True)
class Parameter:
    name: str
    where: str  # path, query or header
    schema: Schema
    about: str = ""


@dataclass(frozen=True)
class Route:
    """Decorates a view, once for each method. A shape is any type that pydantic can describe."""

    method: str
    summary: str
    gives: Any
    about: str = ""  # Markdown
    takes: Any = None
    paged_by: type | None = None  # for a list, `gives` is one row, and this is the type of `after`
    filters: type[FilterSet] | None = None
    parameters: Sequence[Parameter] = ()
    statuses: Sequence[int] = (200,)
    errors: Mapping[int, str] = field(default_factory=dict)  # besides, or in place of, the usual ones
    throttled: bool = True

    def __call__(self, view: V) -> V:
        holder: Any = getattr(view, "cls", view)  # a throttle is handed DRF's class, not the function
        holder.routes = {self.method: self, **routes_of(holder)}
        return view

    @property
    def name(self) -> str:
        return "_".join(word for word in re.findall(r"\w+", self.summary.lower()) if word not in ("a", "an"))


def routes_of(view: Any) -> dict[str, Route]:
    return getattr(getattr(view, "cls", view), "routes", {})


def described(patterns: Sequence[URLPattern | URLResolver], prefix: str = "") -> Iterator[tuple[str, Route]]:
    """Each route, with its Django path below PREFIX. A path's fixed arguments fill in its summary."""
    for pattern in patterns:
        path = prefix + str(pattern.pattern)
        if isinstance(pattern, URLResolver):
            yield from described(pattern.url_patterns, path)
            continue
        for route in routes_of(pattern.callback).values():
            summary = route.summary.format(**pattern.default_args)
            yield path.removeprefix(PREFIX), replace(route, summary=summary)
