from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from integrations.files.dates import Dates, DateStyle
from integrations.files.rows import Row
from integrations.files.text import FileError


def read(*texts, **style):
    rows = [Row(Path("a.csv"), {"at": text}, line) for line, text in enumerate(texts, 2)]
    return Dates(rows, ["at"], DateStyle(**style)).read(rows[0], "at")


@pytest.mark.parametrize(
    "text",
    [
        *("2025-03-14T15:30:00Z", "2025-03-14 15:30", "2025-03-14T17:30:00+02:00", "2025/03/14 15:30"),
        *(
            "14/03/2025 15:30",
            "3/14/25 3:30 PM",
            "14.03.2025, 15:30",
            "14-03-2025 15:30:00",
            "14/Mar/25 3:30 PM",
        ),
        *("March 14th, 2025 at 3:30pm", "Fri, 14 Mar 2025 10:30:00 -0500", "2025年3月14日 15:30"),
        *("2025-03-14 16:30 CET", "2025-03-14 17:30 UTC+2", "2025-03-14 16:30 Europe/Paris"),
        *("Fri Mar 14 2025 10:00:00 GMT-0530 (Somewhere)", "2025-03-14 15:30:00 +0000 UTC"),
        *("1741966200", 1741966200000, "45730.6458333333"),
    ],
)
def test_spellings_of_one_moment(text):
    assert read(text) == datetime(2025, 3, 14, 15, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("texts", "style", "month"),
    [
        (["01/02/2025", "25/12/2024"], {}, 2),
        (["01/02/2025", "12/25/2024"], {}, 1),
        (["01/02/2025"], {"order": "dmy"}, 2),
        (["01/02/2025"], {"order": "mdy"}, 1),
        (["01.02.2025"], {}, 2),
        (["02/02/2025"], {}, 2),
    ],
)
def test_day_or_month_first_comes_from_the_file_or_the_operator(texts, style, month):
    assert read(*texts, **style).month == month


def test_a_time_without_a_zone_is_in_the_given_one():
    assert read("2025-07-01 12:00", zone=ZoneInfo("Europe/Paris")).hour == 10


@pytest.mark.parametrize("text", [None, "", "N/A", "-", "NULL"])
def test_placeholders_are_no_date(text):
    assert read(text) is None


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["01/02/2025"], "Pass --dates"),
        (["01/02/2025", "25/12/2024", "12/25/2024"], "Pass --dates"),
        (["March 2025"], "needs a year, a month and a day"),
        (["15:30"], "needs a year"),
        (["2025-03-14 15:30 IST"], "IST does not name one time zone"),
        (["2025-03-14 15:30 Mars/Base"], "not a time zone"),
        (["0001-01-01T00:00:00Z"], "the year must be"),
        (["2025-02-30"], "is not a date"),
        (["13/13/2025"], "is not a date"),
        (["yesterday"], "is not a date"),
    ],
)
def test_nothing_is_guessed(texts, message):
    with pytest.raises(FileError, match=f"a.csv, line 2: at .*{message}"):
        read(*texts)
