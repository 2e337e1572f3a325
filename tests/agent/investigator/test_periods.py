from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from agent.investigator.reading.periods import period_in

NOW = datetime(2024, 5, 22, 9, tzinfo=ZoneInfo("Europe/Berlin"))  # a Wednesday, at 07:00 UTC
OPENED = datetime.fromisoformat("2023-03-13T23:10:00Z")


@pytest.mark.parametrize(
    ("text", "opened", "since", "until", "shown"),
    [
        ("yesterday", None, "2024-05-20T22:00", "2024-05-21T22:00", "21 May"),
        ("since monday", None, "2024-05-19T22:00", None, "since 20 May 00:00 CEST"),
        ("last week", None, "2024-05-12T22:00", "2024-05-19T22:00", "13 May to 19 May"),
        ("the last week", None, "2024-05-15T07:00", None, "since 15 May 09:00 CEST"),
        ("last month", None, "2024-03-31T22:00", "2024-04-30T22:00", "1 Apr to 30 Apr"),
        ("last night", None, "2024-05-21T16:00", "2024-05-22T06:00", "21 May 18:00 to 22 May 08:00 CEST"),
        ("this morning", None, "2024-05-21T22:00", "2024-05-22T10:00", "22 May 00:00 to 12:00 CEST"),
        ("dec 28th", None, "2023-12-27T23:00", "2023-12-28T23:00", "28 Dec"),
        ("2024-03-31", None, "2024-03-30T23:00", "2024-03-31T22:00", "31 Mar"),
        ("past half hour", None, "2024-05-22T06:30", None, "since 22 May 08:30 CEST"),
        ("2 hours ago", None, "2024-05-22T04:30", "2024-05-22T05:30", "22 May 06:30 to 07:30 CEST"),
        ("since 3pm", None, "2024-05-21T13:00", None, "since 21 May 15:00 CEST"),
        ("since 6:30 utc", None, "2024-05-22T06:30", None, "since 22 May 06:30 UTC"),
        ("before 12am", None, None, "2024-05-21T22:00", "before 22 May 00:00 CEST"),
        ("monday at noon", None, "2024-05-20T09:55", "2024-05-20T10:05", "20 May 11:55 to 12:05 CEST"),
        (
            "from 23:50 to 0:20",
            OPENED,
            "2023-03-13T22:50",
            "2023-03-13T23:20",
            "13 Mar 23:50 to 14 Mar 00:20 CET",
        ),
        ("before it started", OPENED, None, "2023-03-13T23:10", "before 14 Mar 00:10 CET"),
        (
            "around that time",
            OPENED,
            "2023-03-13T22:55",
            "2023-03-13T23:15",
            "13 Mar 23:55 to 14 Mar 00:15 CET",
        ),
        ("since the last release", None, None, None, "since the last deploy"),
    ],
)
def test_a_period_is_read_in_the_askers_zone(text, opened, since, until, shown):
    period, rest = period_in(f"errors {text}", NOW, lambda: opened)
    expected = {name: f"{time}:00+00:00" for name, time in (("since", since), ("until", until)) if time}
    assert (period.arguments, str(period), rest.strip()) == (expected, shown, "errors")


def test_a_day_that_is_asked_of_the_rota_lies_ahead():
    assert str(period_in("monday", NOW, lambda: None, ahead=True)[0]) == "27 May"
    assert str(period_in("tonight", NOW.replace(hour=2), lambda: None)[0]).startswith("21 May 18:00")


@pytest.mark.parametrize(
    "text",
    [
        "since 25:00",
        "at 10:99",
        "from 5 to 7",
        "after lunch",
        "31 feb",
        "before it started",
        "around the deploy",
    ],
)
def test_what_is_no_time_stays_in_the_message(text):
    assert period_in(f"errors {text}", NOW, lambda: None) == (None, f"errors {text}")
