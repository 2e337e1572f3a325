"""Lays out a small directed graph in rows, each node above those that it points to.

An edge that skips rows runs down a lane beside their nodes, so it never crosses one. The result depends only on
names and edges, so a picture stays still while its nodes change colour.
"""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

NODE_WIDTH, NODE_HEIGHT = 164, 52
GAP, ROW_GAP, LANE, MARGIN = 14, 40, 2, 4
ARROW = 6
SWEEPS = 4

Edge = tuple[str, str]


@dataclass(frozen=True)
class Layout:
    width: int
    height: int
    corners: dict[str, tuple[int, int]]  # each node's top left, in reading order
    paths: dict[Edge, str]  # SVG path data, ending where the arrowhead starts


@dataclass(frozen=True)
class _Slot:
    """A place in a row: a node, or the lane that all edges to one node share. Edges that lead up have their own."""

    row: int
    name: str
    kind: str = "node"  # or "down" or "up"

    @property
    def width(self) -> int:
        return NODE_WIDTH if self.kind == "node" else LANE


def _callers_first(names: list[str], edges: list[Edge]) -> list[str]:
    """A topological order, but for the edges that close a cycle."""
    seen: set[str] = set()
    finished: list[str] = []

    def visit(name: str) -> None:
        if name not in seen:
            seen.add(name)
            for target in reversed([target for source, target in edges if source == name]):
                visit(target)
            finished.append(name)

    called = {target for _, target in edges}
    for name in sorted(names, key=lambda name: (name not in called, name), reverse=True):
        visit(name)
    return finished[::-1]


def _rows(names: list[str], edges: list[Edge], across: int) -> dict[str, int]:
    """Each goes in the first row with room below its neighbours so far. Those with no edges come last."""
    linked = {name for edge in edges for name in edge}
    rows: dict[str, int] = {}

    def place(name: str, row: int) -> None:
        while list(rows.values()).count(row) >= across:
            row += 1
        rows[name] = row

    for name in _callers_first(sorted(linked), edges):
        above = [rows[other] for edge in edges if name in edge for other in edge if other in rows]
        place(name, max(above, default=-1) + 1)
    below = max(rows.values(), default=-1) + 1
    for name in names:
        if name not in linked:
            place(name, below)
    return rows


def _route(edge: Edge, rows: dict[str, int]) -> list[_Slot]:
    source, target = edge
    step, kind = (1, "down") if rows[source] < rows[target] else (-1, "up")
    lanes = [_Slot(row, target, kind) for row in range(rows[source] + step, rows[target], step)]
    return [_Slot(rows[source], source), *lanes, _Slot(rows[target], target)]


def _middles(grid: list[list[_Slot]], steps: set[tuple[_Slot, _Slot]]) -> dict[_Slot, float]:
    """Sorts each row by where its neighbours are, downwards and then upwards, which undoes most crossings."""
    middles: dict[_Slot, float] = {}
    neighbours: dict[tuple[_Slot, int], list[_Slot]] = {}
    for one, other in steps:
        neighbours.setdefault((one, other.row - one.row), []).append(other)
        neighbours.setdefault((other, one.row - other.row), []).append(one)

    def spread(row: list[_Slot]) -> None:
        left = -(sum(slot.width + GAP for slot in row) - GAP) / 2
        for slot in row:
            middles[slot] = left + slot.width / 2
            left += slot.width + GAP

    for row in grid:
        spread(row)
    for side in (-1, 1) * SWEEPS:
        for row in grid[::-side]:
            pull = {slot: fmean(middles[one] for one in neighbours.get((slot, side), [slot])) for slot in row}
            row.sort(key=pull.__getitem__)
            spread(row)
    edge = min(middle - slot.width / 2 for slot, middle in middles.items())
    for row in grid:  # a short row slides towards what points to it
        room = middles[row[0]] - row[0].width / 2 - edge
        pulls = [middles[one] - middles[slot] for slot in row for one in neighbours.get((slot, -1), [])]
        shift = max(-room, min(fmean(pulls or [0]), room))
        middles |= {slot: middles[slot] + shift for slot in row}
    return middles


def _top(row: int) -> int:
    return MARGIN + row * (NODE_HEIGHT + ROW_GAP)


def _path(route: list[_Slot], x: dict[_Slot, int]) -> str:
    down = route[0].row < route[-1].row
    # An edge that leads up meets its nodes off centre, or it would hide the one that leads down.
    xs = [x[slot] + (0 if down or slot.kind != "node" else NODE_WIDTH // 4) for slot in route]
    pieces = []
    for index, (start, end) in enumerate(pairwise(route)):
        leaves = _top(start.row) + (NODE_HEIGHT if down else 0)
        arrives = _top(end.row) + (0 if down else NODE_HEIGHT)
        if end.kind == "node":
            arrives += -ARROW if down else ARROW
        half, (one, other) = (leaves + arrives) // 2, xs[index : index + 2]
        pieces.append(f"{'L' if index else 'M'}{one},{leaves}C{one},{half} {other},{half} {other},{arrives}")
    return "".join(pieces)


def lay_out(names: Collection[str], edges: Collection[Edge], *, across: int) -> Layout:
    """For one node to a few dozen, at most `across` to a row. Loops, and edges to other nodes, are left out."""
    kept = sorted({(one, other) for one, other in edges if one != other and one in names and other in names})
    rows = _rows(sorted(names), kept, across)
    routes = {edge: _route(edge, rows) for edge in kept}
    slots = [_Slot(row, name) for name, row in rows.items()]
    slots += [slot for route in routes.values() for slot in route]
    grid: list[list[_Slot]] = [[] for _ in range(max(rows.values()) + 1)]
    for slot in dict.fromkeys(slots):
        grid[slot.row].append(slot)
    middles = _middles(grid, {step for route in routes.values() for step in pairwise(route)})
    half = round(max(middle + slot.width / 2 for slot, middle in middles.items())) + MARGIN
    x = {slot: round(middle) + half for slot, middle in middles.items()}
    nodes = [slot for row in grid for slot in row if slot.kind == "node"]
    return Layout(
        width=2 * half,
        height=_top(len(grid) - 1) + NODE_HEIGHT + MARGIN,
        corners={slot.name: (x[slot] - NODE_WIDTH // 2, _top(slot.row)) for slot in nodes},
        paths={edge: _path(route, x) for edge, route in routes.items()},
    )
