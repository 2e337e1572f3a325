from datetime import datetime

import pytest

from agent.investigator.filters import period_in

NOW = datetime.fromisoformat("2024-05-20T09:00:00Z")
OPENED = datetime.fromisoformat("2023-03-14T00:10:00Z")


@pytest.mark.parametrize(
    ("text", "opened", "since", "until"),
    [
        ("between 00:05 and 00:15", OPENED, "2023-03-14T00:05:00", "2023-03-14T00:15:00"),
        ("from 23:50 to 0:20", OPENED, "2023-03-13T23:50:00", "2023-03-14T00:20:00"),
        ("since 3pm", None, "2024-05-19T15:00:00", None),
        ("after 8:30:15 am", None, "2024-05-20T08:30:15", None),
        ("before 12am", None, None, "2024-05-20T00:00:00"),
        ("at 10:00", NOW, "2024-05-19T09:55:00", "2024-05-19T10:05:00"),
        ("before it started", OPENED, None, "2023-03-14T00:10:00"),
        ("from around that time", OPENED, "2023-03-13T23:55:00", "2023-03-14T00:15:00"),
        ("before it started", None, None, None),
    ],
)
def test_bounds(text, opened, since, until):
    expected = {name: f"{time}+00:00" for name, time in (("since", since), ("until", until)) if time}
    assert period_in(text).bounds(opened, NOW) == expected


@pytest.mark.parametrize("text", ["since 25:00", "at 10:99", "from 5 to 7", "after lunch"])
def test_what_is_no_time(text):
    assert period_in(text) is None
