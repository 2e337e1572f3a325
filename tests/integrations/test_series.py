import math
import random
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from integrations.series import Shift, Summary, summarize


def at(minute):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=minute)


def summary(values):
    return summarize([(at(minute), value) for minute, value in enumerate(values)])


def test_it_gives_the_plain_figures():
    assert summary([2, 9, 1, 4]) == Summary(2, 4, 1, 9, 4, at(3), shift=None)
    assert summary([]) is None


@pytest.mark.parametrize(
    ("values", "shift"),
    [
        ([1] * 30 + [5] * 30, Shift(at(30), 1, 5)),
        ([1] * 20 + [0] * 10 + [1] * 30, Shift(at(20), 1, 0)),
        ([0] * 58 + [7] * 2, Shift(at(58), 0, 7)),
        ([0] * 30 + [2, 4, 6, 8] + [10] * 26, Shift(at(30), 0, 10)),
        ([1] * 20 + [2] * 20 + [9] * 20, Shift(at(40), 2, 9)),
        ([-5] * 30 + [5] * 30, Shift(at(30), -5, 5)),
    ],
    ids=["step", "outage", "just now", "smeared by rate", "largest", "negative"],
)
def test_a_shift_is_found_with_its_time(values, shift):
    assert summary(values).shift == shift


@pytest.mark.parametrize(
    "values",
    [
        [0] * 60,
        range(60),
        [1] * 30 + [99] + [1] * 29,
        [100] * 30 + [101] * 30,
        [math.sin(i / 3) for i in range(60)],
    ],
    ids=["flat", "counter", "one stray point", "tiny", "wave"],
)
def test_these_are_no_shift(values):
    assert summary(values).shift is None


def test_noise_neither_makes_a_shift_nor_hides_one():
    for seed in range(50):
        rng = random.Random(seed)
        noise = [rng.gauss(10, 1) for _ in range(60)]
        assert summary(noise).shift is None
        shift = summary(noise[:40] + [value + 15 for value in noise[40:]]).shift
        assert shift.at in (at(39), at(40))


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=6, max_size=61))
def test_any_finite_values_give_finite_figures(values):
    found = summary(values)
    assert found.min <= found.mean <= found.max
    assert not found.shift or {found.shift.before, found.shift.after} <= set(values)
