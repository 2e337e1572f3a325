import json
from datetime import UTC

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from integrations.logs import search
from integrations.logs.levels import LEVELS
from integrations.logs.parsing.lines import parse
from integrations.logs.parsing.stamps import Calendar
from tests.integrations.logs.samples import FORMATS, PYTHON, START, at

CALENDAR = Calendar(UTC, at(3600))


@pytest.mark.parametrize(("text", "level", "message"), FORMATS)
def test_reads_time_level_and_message(text, level, message):
    assert parse(text, CALENDAR) == (START, level, message, True)


@pytest.mark.parametrize(("text", "level", "message"), FORMATS)
def test_a_level_filter_finds_that_level_and_worse(write, text, level, message):
    source = write([text])
    found = [each for each in LEVELS if search(source, level=each).entries]
    assert found == list(LEVELS[: LEVELS.index(level) + 1] if level else [])


@pytest.mark.parametrize("text", ["0 errors found", "retry on error", "GET /error.html", "a=1 ERROR_COUNT=0"])
def test_a_word_in_the_message_is_no_level(text):
    assert parse(text, CALENDAR).level is None


@pytest.mark.parametrize("text", ['{"msg": "cut', '{"a":' * 5000, '{"n": ' + "9" * 5000 + "}"])
def test_broken_json_is_read_as_text(text):
    assert parse(text, CALENDAR).message == text[:2000]


def test_a_trace_in_a_field_lends_its_exception_to_the_message():
    text = json.dumps({"msg": "failed", "exc_info": PYTHON})
    assert parse(text, CALENDAR).message == "failed stock.OutOfStock: sku-9"


def test_a_status_field_stays_in_the_message():
    assert parse('level=info msg="request done" status=503', CALENDAR).message == "request done status=503"


def test_a_message_holds_nothing_that_a_database_refuses():
    assert parse(r'{"msg": "a\u0000b\ud800"}', CALENDAR).message == "ab?"


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from(FORMATS),
    st.integers(0, 60),
    st.integers(0, 4),
    st.text('0129 :-[]{}"=<>٣ſİ\\', max_size=5),
)
def test_a_damaged_line_still_gives_a_known_level_and_a_zoned_time(sample, place, lost, noise):
    parsed = parse(sample[0][:place] + noise + sample[0][place + lost :], CALENDAR)
    assert parsed.level in (None, *LEVELS)
    assert parsed.time is None or parsed.time.tzinfo is UTC
