from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from integrations.files.calendars import Event, with_levels_applied
from integrations.files.text import FileError


def hour(number):
    return datetime(2030, 1, 1, tzinfo=UTC) + timedelta(hours=number)


def applied(shifts):
    events = [
        Event(line, f"[L{level}] x", [], hour(start), hour(start + length), floating=False)
        for line, (level, start, length) in enumerate(shifts)
    ]
    return with_levels_applied(Path("a.ics"), events)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 8), st.integers(1, 5)), max_size=7))
def test_each_hour_has_exactly_those_of_its_highest_level(shifts):
    left = applied(shifts)
    assert all(event.start < event.end for event in left)
    for at in range(14):
        levels = {n: level for n, (level, start, length) in enumerate(shifts) if start <= at < start + length}
        highest = [n for n in levels if levels[n] == max(levels.values())]
        assert sorted(event.line for event in left if event.start <= hour(at) < event.end) == highest


def test_the_pieces_count_towards_the_limit(monkeypatch):
    monkeypatch.setattr("integrations.files.calendars.MAX_EVENTS", 2)
    with pytest.raises(FileError, match="over the limit of 2 shifts"):
        applied([(0, 0, 5), (1, 2, 1)])
