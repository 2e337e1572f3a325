from datetime import date
from pathlib import Path

import pytest

from integrations.files.calendars import parse_calendar
from integrations.files.text import FileError

WEEK = "UID:a\nDTSTART;TZID=Europe/Paris:20250317T090000\nDTEND;TZID=Europe/Paris:20250324T090000\n"


def calendar(*events, head=""):
    body = "".join(f"BEGIN:VEVENT\n{event}\nEND:VEVENT\n" for event in events)
    return f"BEGIN:VCALENDAR\n{head}{body}END:VCALENDAR\n"


def parse(text):
    return parse_calendar(Path("a.ics"), text, since=date(2025, 1, 1), until=date(2027, 1, 1), zone=None)


def test_repeats_follow_exceptions_swaps_and_summer_time():
    text = calendar(
        f"{WEEK}SUMMARY:Ann\nRRULE:FREQ=WEEKLY;COUNT=4\nEXDATE;TZID=Europe/Paris:20250324T090000",
        "UID:a\nRECURRENCE-ID:20250407T070000Z\nSUMMARY:Bo\nDTSTART:20250407T070000Z\nDURATION:P7D",
        "SUMMARY:Cy\nSTATUS:CANCELLED\nDTSTART:20250501T070000Z\nDURATION:P1D",
    )
    found = sorted((f"{event.start:%m-%d %H}", event.summary) for event in parse(text))
    assert found == [("03-17 08", "Ann"), ("03-31 07", "Ann"), ("04-07 07", "Bo")]


def test_spaces_at_the_ends_of_lines_count_only_before_a_fold():
    (event,) = parse(calendar(f"{WEEK}SUMMARY:Ann\n Lee").replace("\n", " \n"))
    assert (event.summary, event.start.hour) == ("Ann Lee", 8)


def test_a_shift_over_new_year_comes_once():
    assert len(parse(calendar("DTSTART;VALUE=DATE:20251229\nDTEND;VALUE=DATE:20260105"))) == 1


def test_whole_days_are_in_the_calendars_zone():
    (event,) = parse(calendar("DTSTART;VALUE=DATE:20250602", head="X-WR-TIMEZONE:Asia/Tokyo\n"))
    assert (f"{event.start:%d %H}", f"{event.end:%d %H}", event.floating) == ("01 15", "02 15", False)


def test_events_without_an_id_are_all_kept():
    shift = "DTSTART:20250501T070000Z\nDURATION:P1D\nSUMMARY:"
    assert {event.summary for event in parse(calendar(f"{shift}Ann", f"{shift}Bo"))} == {"Ann", "Bo"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (calendar("SUMMARY:Ann"), "line 2: .* has no DTSTART"),
        (calendar("DTSTART:soon"), "line 2: .* has a bad DTSTART"),
        (calendar("DTSTART;TZID=Nowhere:20250317T090000"), "unknown time zone 'Nowhere'"),
        (calendar("DTSTART:20250317T090000Z\nDTEND:20250316T090000Z"), "ends before it starts"),
        (calendar(f"{WEEK}RRULE:FREQ=SECONDLY"), "no more often than hourly"),
        (calendar(f"{WEEK}RRULE:FREQ=DAILY;INTERVAL=0"), "no more often than hourly"),
        (calendar(f"{WEEK}RRULE:FREQ=DAILY"), "over the limit of 20 shifts"),
        (calendar(WEEK)[:-14], "cut short"),
        ("person,start\n", "not valid iCalendar"),
        (calendar(*[WEEK] * 10), "over the limit of"),
    ],
    ids=range(10),
)
def test_a_bad_calendar_is_refused(monkeypatch, text, message):
    monkeypatch.setattr("integrations.files.calendars.MAX_EVENTS", 20)
    monkeypatch.setattr("integrations.files.calendars.MAX_CALENDAR_CHARACTERS", 1000)
    with pytest.raises(FileError, match=message):
        parse(text)
