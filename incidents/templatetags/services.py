"""What pages show about services: the map of dependencies, recent changes and who is on call."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from django import template

from accounts.models import User
from core.web import graphs
from incidents import queries
from incidents.models import Service
from incidents.oncall.queries import covering
from incidents.overview import Overview

register = template.Library()

MAX_DRAWN = 24
ACROSS = {"narrow": 2, "wide": 3}
MAX_LABEL = 18
RECENT_CHANGES = 5


@dataclass(frozen=True)
class Node:
    name: str
    status: str
    incidents: int
    x: int
    y: int
    paths: dict[str, str]  # to each service that it depends on

    @property
    def label(self) -> str:
        """Cut in the middle, since long names tend to differ at their ends."""
        half = (MAX_LABEL - 1) // 2
        return self.name if len(self.name) <= MAX_LABEL else f"{self.name[:half]}…{self.name[-half:]}"


@dataclass(frozen=True)
class Drawing:
    layout: graphs.Layout
    nodes: list[Node]


def _with_neighbours(overview: Overview, names: set[str]) -> set[str]:
    return {name for edge in overview.dependencies if not names.isdisjoint(edge) for name in edge}


def _most_important(overview: Overview, names: list[str], first: str) -> list[str]:
    """The unwell, the worst first; their neighbours; those with an open incident; then the most connected."""
    unwell = {name: rank for rank, name in enumerate(overview.unwell)}
    near = _with_neighbours(overview, set(unwell))
    edges = Counter(name for edge in overview.dependencies for name in edge)

    def rank(name: str) -> tuple[int, ...]:
        quiet = not overview.by_service[name]
        return name != first, unwell.get(name, len(unwell)), name not in near, quiet, -edges[name]

    return sorted(names, key=rank)[:MAX_DRAWN]


def _drawing(overview: Overview, names: list[str], across: int) -> Drawing:
    layout = graphs.lay_out(set(names), overview.dependencies, across=across)
    nodes = [
        Node(
            name,
            overview.statuses[name],
            overview.by_service[name],
            *corner,
            {target: path for (source, target), path in layout.paths.items() if source == name},
        )
        for name, corner in layout.corners.items()
    ]
    return Drawing(layout, nodes)


@register.inclusion_tag("incidents/parts/service_map.html")
def service_map(overview: Overview, around: str = "") -> dict[str, Any]:
    """Of all services, or of one and its neighbours. A map too wide for a phone is drawn a second time for one."""
    wanted = sorted({around, *_with_neighbours(overview, {around})} if around else overview.statuses)
    names = _most_important(overview, wanted, around)
    drawings = {size: _drawing(overview, names, across) for size, across in ACROSS.items()}
    return {
        "drawings": {"any": drawings["narrow"]} if drawings["narrow"] == drawings["wide"] else drawings,
        "around": around,
        "unwell": set(overview.unwell),
        "drawn": len(names),
        "total": len(wanted),
        "node_width": graphs.NODE_WIDTH,
        "node_height": graphs.NODE_HEIGHT,
    }


@register.inclusion_tag("incidents/parts/changes.html")
def recent_changes(service: Service) -> dict[str, Any]:
    return {"changes": service.changes.all()[:RECENT_CHANGES]}


@register.inclusion_tag("oncall/facts.html")
def on_call(service: Service | None) -> dict[str, Any]:
    return {"schedule": covering(service)}


@register.inclusion_tag("incidents/parts/service_names.html")
def service_names(user: User) -> dict[str, Any]:
    """What a `ServiceName` filter suggests."""
    return {"names": queries.services(user).order_by("name").values_list("name", flat=True)}
