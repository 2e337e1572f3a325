import gzip
import json
from datetime import datetime, timedelta, timezone
from itertools import product

import pytest

from integrations.errors import IntegrationError
from integrations.logs import reading, scan, search
from integrations.logs.reading import Entry
from tests.integrations.logs.samples import FORMATS, at, line, numbered, texts


def test_says_what_was_searched_and_found(write):
    source = write([line(0, "Disk full", "ERROR"), line(1, "disk fine"), line(2, "other", "ERROR")])
    result = search(source, query="DISK", level="warning", since=at(0), until=at(5))
    assert result.entries == [Entry(line(0, "Disk full", "ERROR"), at(0), "error")]
    assert result.searched == (
        'Searched the file app.log for "DISK" at level warning or worse '
        "from 2024-03-05 10:20:30 UTC until 2024-03-05 10:20:35 UTC."
    )


@pytest.mark.parametrize(("limit", "truncated"), [(2, True), (3, False)])
def test_truncated_means_that_more_matches_exist(write, limit, truncated):
    result = search(write(numbered(0, 3)), limit=limit)
    assert (len(result.entries), result.truncated) == (limit, truncated)


@pytest.mark.parametrize("query", [".*", "(a+)+$", "[x", "a\\b", "c:\\n", "\t", "ΩΜΈΓΑ", "%_`'\""])
def test_the_query_is_literal(write, query):
    assert texts(write(["aaa", f"x {query.lower()} y", "bbb"]), query=query) == [f"x {query.lower()} y"]


@pytest.mark.parametrize("query", ["CAFÉ", '"Chez Zoé"', "🙂"])
def test_finds_what_json_has_escaped(write, query):
    text = json.dumps({"msg": 'café "Chez Zoé" 🙂'})
    assert texts(write([text, '{"msg": "cafe\\n"}']), query=query) == [text]


@pytest.mark.parametrize("spell", [str, json.dumps, lambda text: json.dumps(json.dumps(text))])
def test_every_part_of_a_line_finds_it_in_either_case(spell):
    text = 'Ski é/"ÉCRAN" ошибка🙂\tn°7, segfault'
    block = f"before\n{spell(text)}\nafter".encode()
    for start, length in product(range(len(text)), (1, 2, 5, 9)):
        query = text[start : start + length]
        assert scan.Filter(query.swapcase()).query_may_be_in(block), query
        assert not scan.Filter(f"{query}before").query_may_be_in(block), query


def test_half_a_character_in_the_query_is_harmless(write):
    assert texts(write(["hello"]), query="\ud800") == []


def test_lines_with_no_time_are_counted_under_a_time_filter(write):
    result = search(write(["banner", "more banner", line(0, "hello")]), since=at(0))
    assert len(result.entries) == 1
    assert result.left_out == ["Lines with no time, which the time filter left out: at least 2."]


def test_the_range_may_be_in_any_zone_or_in_none(write):
    since, until = at(1).astimezone(timezone(timedelta(hours=9))), at(1).replace(tzinfo=None)
    assert texts(write(numbered(0, 3)), since=since, until=until) == numbered(1, 2)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_running_out_of_time_is_stated(write, tiny_blocks, monkeypatch, pack):
    monkeypatch.setattr(scan, "MAX_SECONDS", 0)
    result = search(write(pack("\n".join(numbered(0, 100)).encode())), query="order 0 ")
    assert (result.entries, result.truncated) == ([], True)
    assert result.left_out == ["Reading stopped after 0 seconds, so older lines were not read."]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"level": "loud"}, "one of debug, info"),
        ({"limit": 0}, "at least 1"),
        ({"query": "x" * 501}, "longer than 500"),
        ({"since": at(1), "until": at(0)}, "ends before it starts"),
        ({"until": datetime.min.replace(tzinfo=timezone(timedelta(hours=9)))}, "edge of the calendar"),
    ],
)
def test_a_bad_request_is_explained(write, options, message):
    with pytest.raises(IntegrationError, match=message):
        search(write(["hello"]), **options)


def test_lines_with_no_level_are_counted_under_a_level_filter(write):
    result = search(
        write(["banner", "more banner", line(0, "hello"), line(1, "full", "ERROR")]), level="error"
    )
    assert len(result.entries) == 1
    assert result.left_out == ["Lines with no level, which the level filter left out: 2."]


def test_in_a_long_log_they_are_counted_among_the_newest(write, monkeypatch):
    monkeypatch.setattr(reading, "COUNTED_RECORDS", 10)
    result = search(write([line(0, "full", "ERROR"), *numbered(1, 30), "banner"]), level="error")
    assert len(result.entries) == 1
    assert result.left_out == ["Lines with no level, which the level filter left out: 1 of the newest 10."]


@pytest.mark.parametrize(("text", "level", "message"), [each for each in FORMATS if each[1]])
def test_reading_by_level_passes_over_no_line_of_that_level(write, text, level, message):
    (record,) = reading.read(write([text]), scan.Filter(level=level), scan.Report())
    assert (record.level, record.message) == (level, message)


def test_levels_on_an_unnamed_scale_are_reported(write):
    (note,) = search(write(['{"level":3,"msg":"full"}']), level="error").left_out
    assert "numbers on an unnamed scale" in note


@pytest.mark.parametrize(
    "content",
    [
        "2024-03-05 10:20:29 INFO up\r2024-03-05 10:20:30 ERROR full\r",
        "2024-03-05\xa010:20:30\xa0ERROR\xa0full",
        "Mar 05, 2024 10:20:30\u202fAM shop.Disk write\nSEVERE: full",
        '[\n{"ts":1709634030,"level":50.0,"msg":"full"},\n{"ts":1709634031,"level":30,"msg":"up"}\n]',
    ],
)
def test_a_log_is_read_however_it_was_saved(write, content):
    (entry,) = search(write(content), level="error").entries
    assert (entry.time, entry.level) == (at(0), "error")


@pytest.mark.parametrize("indent", [None, 2])
def test_json_that_is_not_one_object_a_line_is_reported(write, indent):
    (note,) = search(write(json.dumps([{"level": "error"}] * 2, indent=indent))).left_out
    assert "not JSON with one object a line" in note
