from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from integrations.logs.parsing.stamps import Calendar
from tests.integrations.logs.samples import START


def time_of(text, written_by=START, zone=UTC):
    stamp = Calendar(zone, written_by).find(text)
    return stamp and stamp.time and stamp.time.isoformat().removesuffix("+00:00")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024-03-05T10:20:30.123456789Z", "2024-03-05T10:20:30.123456"),
        ("2024-03-05 10:20:30,5 x", "2024-03-05T10:20:30.005000"),
        ("20240305-10:20:3:45|x", "2024-03-05T10:20:03.045000"),
        ("2024-03-05-10.20.30.5 x", "2024-03-05T10:20:30.500000"),
        ("Mar 5, 2024 12:20:30 AM x", "2024-03-05T00:20:30"),
        ("Mar 5, 2024 1:20:30 PM x", "2024-03-05T13:20:30"),
        ("25/03/2024 10:20:30 x", "2024-03-25T10:20:30"),
        ("2016-12-31T23:59:60Z", "2016-12-31T23:59:59"),
        ("2024-03-05 10:20:30 -1 items", "2024-03-05T10:20:30"),
    ],
)
def test_reads_the_usual_spellings(text, expected):
    assert time_of(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "certificate expired at 2024-01-01T00:00:00Z",
        "not_after=2024-01-01T00:00:00Z",
        "order 1709634030 shipped",
        "0001-01-01T00:00:00+01:00 x",
        "2024-13-45 10:20:30 x",
        "10:20:30 a clock has no date",
        "took 10:20:30",
    ],
)
def test_other_numbers_and_times_are_no_stamp(text):
    assert time_of(text) is None


def test_december_read_in_january_is_last_year():
    assert time_of("Dec 31 23:59:00 x", datetime(2025, 1, 1, 0, 5, tzinfo=UTC)) == "2024-12-31T23:59:00"


def test_the_zone_applies_only_to_stamps_that_name_none():
    tokyo = ZoneInfo("Asia/Tokyo")
    assert time_of("2024-03-05 10:20:30", zone=tokyo) == "2024-03-05T01:20:30"
    assert time_of("2024-03-05 10:20:30Z", zone=tokyo) == "2024-03-05T10:20:30"
