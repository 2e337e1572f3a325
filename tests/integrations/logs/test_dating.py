import os
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from integrations.logs import search
from tests.integrations.logs.samples import texts

NOON = datetime(2026, 7, 1, 12, tzinfo=UTC)
PARIS = ZoneInfo("Europe/Paris")
CHANGE = datetime(2026, 10, 25, 1, tzinfo=UTC)  # in Paris, 03:00 becomes 02:00


def minutes(count):
    return timedelta(minutes=count)


@pytest.fixture
def written(write, tmp_path):
    def written(lines, changed, **settings):
        source = write(lines, **settings)
        os.utime(tmp_path / "app.log", (changed.timestamp(),) * 2)
        return source

    return written


def dated(source, **options):
    result = search(source, limit=10_000, **options)
    return sorted(entry.time for entry in result.entries), result.left_out


@pytest.mark.parametrize(
    "stamp",
    [
        "2026-07-01 08:00:00.000 EDT",
        "2026-07-01 14:00:00 CEST",
        "2026-07-01 09:00:00.000 -03",
        "2026-07-01 09:00:00 -03:10.0.0.1(5432):shop@db:",
        "2026-07-01 20:00:00 +08",
        "2026-07-01T14:00:00CEST",
        "1 July 2026 14:00:00 (CEST)",
        "2026-07-01 17:30:00 +0530",
        "2026-07-01 15:00:00 GMT+3",
        "2026-07-01 07:00:00 UTC-05:00",
        "2026-07-01 14:00:00 +0200 CEST",
        "2026-07-01T14:00:00+02:00[Europe/Paris]",
        "2026-07-01 21:00:00 Asia/Tokyo",
        "Wed Jul  1 05:00:00 PDT 2026",
        "Wed Jul 01 15:00:00 GMT+03:00 2026",
        "Wed Jul 01 2026 14:00:00 GMT+0200",
        "Wed, 01 Jul 2026 08:00:00 EDT",
        "Jul 1, 2026 8:00:00 AM EDT",
    ],
)
@pytest.mark.parametrize("layout", ["{} [41] ERROR:  disk full", '{{"time":"{}","msg":"disk full"}}'])
def test_a_zone_in_the_line_beats_the_sources(written, stamp, layout):
    source = written([layout.format(stamp)], NOON + minutes(900), timezone="Australia/Sydney")
    assert dated(source, since=NOON - minutes(5), until=NOON + minutes(5)) == ([NOON], [])


def test_an_abbreviation_means_what_the_sources_zone_calls_so(written):
    source = written(["2026-07-01 20:00:00 CST up"], NOON + timedelta(days=90), timezone="Asia/Shanghai")
    assert dated(source) == ([NOON], [])


@pytest.mark.parametrize("stamp", ["20:00:00 CST", "06:00:00 CST", "17:30:00 IST", "13:00:00 IST"])
def test_the_files_age_settles_an_abbreviation(written, stamp):
    assert dated(written([f"2026-07-01 {stamp} up"], NOON + minutes(1))) == ([NOON], [])


def test_an_abbreviation_that_nothing_settles_is_reported(written):
    _, notes = dated(written(["2026-07-01 06:00:00 CST up"], NOON + timedelta(days=90)))
    assert notes == [
        "app.log: CST is ambiguous, and was read as UTC-06:00. Set the service's `logs.timezone`."
    ]


@pytest.mark.parametrize(
    ("dates", "changed", "last"),
    [
        (["03/12/2026"], "2026-12-03", "2026-12-03"),
        (["03/12/2026"], "2026-03-12", "2026-03-12"),
        (["03/12/2026"], "2026-06-01", "2026-03-12"),  # December is yet to come
        (["30/11/2026", "03/12/2026"], "2028-01-01", "2026-12-03"),
        (["03/12/2026", "03/13/2026"], "2028-01-01", "2026-03-13"),
        (["01/12/2026", "02/12/2026", "03/12/2026"], "2028-01-01", "2026-12-03"),
        (["11/02/2026", "03/12/2026"], "2028-01-01", "2026-12-03"),  # November would be out of order
        (["03-12-2026"], "2026-03-12", "2026-03-12"),
        (["03/12/26"], "2026-12-03", "2026-12-03"),
        (["26/12/03"], "2026-12-03", "2026-12-03"),
    ],
)
def test_the_order_of_a_date_comes_from_the_files_order_and_age(written, dates, changed, last):
    source = written([f"{date} 10:00:00 up" for date in dates], datetime.fromisoformat(f"{changed}T11:00Z"))
    times, notes = dated(source)
    assert (f"{times[-1]:%F}", notes) == (last, [])


def test_a_telling_date_is_found_anywhere_in_a_long_file(written):
    lines = [f"{day} 10:00:00 up" for day in ("03/11/2026", "20/11/2026", "03/12/2026") for _ in range(2000)]
    times, notes = dated(written(lines, datetime(2028, 1, 1, tzinfo=UTC)))
    assert (sorted({f"{time:%m-%d}" for time in times}), notes) == (["11-03", "11-20", "12-03"], [])


def test_a_date_that_nothing_settles_is_reported_until_its_order_is_set(written):
    lines, changed = ["03/12/2026 10:00:00 up"], datetime(2028, 1, 1, tzinfo=UTC)
    (note,) = dated(written(lines, changed))[1]
    assert "03/12/2026 are ambiguous, and were read with the month first" in note
    assert dated(written(lines, changed, date_order="dmy")) == ([datetime(2026, 12, 3, 10, tzinfo=UTC)], [])


def in_paris(times):
    return [f"{time.astimezone(PARIS):%F %T} INFO tick {n}" for n, time in enumerate(times)]


@pytest.mark.parametrize("small", [False, True])
@pytest.mark.parametrize(
    "offsets", [range(-200, 200), range(-30, 20, 7), [-10, 10, 70], range(-90, 30, 11), range(-50, 300, 25)]
)
def test_both_passes_of_the_repeated_hour_are_dated_by_order(written, request, offsets, small):
    if small:
        request.getfixturevalue("tiny_blocks")
    times = [CHANGE + minutes(each) for each in offsets]
    lines = in_paris(times)
    source = written(lines, CHANGE + timedelta(days=60), timezone="Europe/Paris")
    assert dated(source) == (times, [])
    for since in (CHANGE - minutes(30), CHANGE):
        until = since + minutes(20)
        inside = [text for text, time in zip(lines, times, strict=True) if since <= time <= until]
        assert texts(source, since=since, until=until) == inside[::-1]
    assert dated(source, query="tick 1")[0] == [time for n, time in enumerate(times) if str(n)[0] == "1"]


@pytest.mark.parametrize("offset", [-20, 40])
def test_the_files_age_tells_the_pass_when_the_stamps_do_not_jump(written, offset):
    times = [CHANGE + minutes(offset - 5), CHANGE + minutes(offset)]
    assert dated(written(in_paris(times), times[-1], timezone="Europe/Paris")) == (times, [])


def test_a_pass_that_nothing_settles_is_reported_where_it_matters(written):
    times = [CHANGE + minutes(each) for each in (-90, 30, 600)]
    source = written(in_paris(times), times[-1], timezone="Europe/Paris")
    (note,) = dated(source)[1]
    assert "2026-10-25 02:30 is ambiguous, as clocks went back" in note
    assert dated(source, since=times[-1]) == (times[-1:], [])
