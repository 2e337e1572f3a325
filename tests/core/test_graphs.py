import re
from collections import Counter
from itertools import combinations, pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from core.web.graphs import ARROW, NODE_HEIGHT, NODE_WIDTH, lay_out

NAMES = st.sampled_from("abcdefghijkl")


def stops(path):
    """Where a path leaves and reaches each row."""
    return [tuple(map(int, point)) for point in re.findall(r"(\d+),(\d+)(?=[CL]|$)", path)]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sets(NAMES, min_size=1), st.lists(st.tuples(NAMES, NAMES), max_size=40), st.integers(1, 5))
def test_any_graph_is_drawn_whole_with_nothing_on_top_of_a_node(names, edges, across):
    layout = lay_out(names, edges, across=across)
    corners = layout.corners
    assert set(corners) == names
    assert set(layout.paths) == {(a, b) for a, b in edges if a != b and {a, b} <= names}
    assert max(Counter(y for _, y in corners.values()).values()) <= across
    for x, y in corners.values():
        assert 0 <= x <= layout.width - NODE_WIDTH
        assert 0 <= y <= layout.height - NODE_HEIGHT
    for (x, y), (other_x, other_y) in combinations(corners.values(), 2):
        assert y != other_y or abs(x - other_x) > NODE_WIDTH
    for edge, path in layout.paths.items():
        points = stops(path)
        for (x, y), name, gap in zip((points[0], points[-1]), edge, (0, ARROW), strict=True):
            left, top = corners[name]
            assert left < x < left + NODE_WIDTH
            assert y in (top - gap, top + NODE_HEIGHT + gap)
        for (x, y), (_, next_y) in list(pairwise(points))[1::2]:  # its lanes
            assert not any(
                left <= x <= left + NODE_WIDTH for left, top in corners.values() if top == min(y, next_y)
            )
    assert layout == lay_out(sorted(names, reverse=True), edges[::-1], across=across)


def test_callers_stand_above_what_they_call_and_loners_come_last():
    edges = [("web", "api"), ("api", "db"), ("web", "db")]
    assert list(lay_out(["alone", "api", "db", "web"], edges, across=3).corners) == [
        "web",
        "api",
        "db",
        "alone",
    ]


def test_edges_do_not_cross_where_they_need_not():
    corners = lay_out("abxy", [("a", "y"), ("b", "x")], across=2).corners
    assert (corners["a"][0], corners["b"][0]) == (corners["y"][0], corners["x"][0])


def test_both_edges_of_a_cycle_show():
    down, up = lay_out("ab", [("a", "b"), ("b", "a")], across=2).paths.values()
    assert stops(down)[0][0] != stops(up)[0][0]
