import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from integrations.logs import blocks, logfile, search
from integrations.logs.levels import LEVELS, severity
from tests.integrations.logs.samples import JAVA, PYTHON, at, line, numbered, texts

pytestmark = pytest.mark.usefixtures("tiny_blocks")


def test_the_newest_lines_cost_the_same_at_any_size(write, bytes_read):
    assert texts(write(numbered(0, 20_000)), limit=3) == numbered(19_997, 20_000)[::-1]
    assert sum(bytes_read) < blocks.HEAD_BYTES + 4 * blocks.BLOCK_BYTES


def test_a_time_range_is_found_without_reading_the_file(write, bytes_read, tmp_path):
    source = write(numbered(0, 20_000))
    assert texts(source, since=at(9000), until=at(9002)) == numbered(9000, 9003)[::-1]
    assert sum(bytes_read) < (tmp_path / "app.log").stat().st_size / 5


def test_an_absent_word_parses_no_records(write, monkeypatch):
    monkeypatch.setattr(logfile, "assemble", lambda *_: pytest.fail("a block was parsed"))
    assert texts(write(numbered(0, 500)), query="shipped order") == []


def test_a_few_old_lines_do_not_end_a_search_by_time(write):
    source = write([*numbered(100, 110), *numbered(0, 10), *numbered(110, 120)])
    assert texts(source, since=at(100)) == numbered(100, 120)[::-1]


@pytest.mark.parametrize("limit", ["MAX_RECORD_BYTES", "MAX_RECORD_LINES"])
def test_an_endless_record_is_split_and_nothing_is_lost(write, monkeypatch, limit):
    monkeypatch.setattr(logfile, limit, 200)
    result = search(write([line(0, "dump")] + ["  frame"] * 500), limit=100)
    assert sum(entry.text.count("frame") for entry in result.entries) == 500
    assert result.left_out == ["app.log: a record too long to hold was split."]


BODIES = ["ok", "Café closed", "x" * 300, f"failed\n{PYTHON}", f"failed\n{JAVA}"]


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.sampled_from(BODIES), min_size=10, max_size=60),
    st.sampled_from(["", "CAFÉ", "sku-9", "timed out", "xx", "failed\nTrace"]),
    st.sampled_from([None, *LEVELS]),
    st.integers(0, 30),
    st.integers(0, 30),
)
def test_filtering_blocks_finds_what_reading_every_record_would(write, bodies, query, level, since, span):
    levels = ["error" if "\n" in body else LEVELS[n % 5] for n, body in enumerate(bodies)]
    records = [line(n, body, levels[n].upper()) for n, body in enumerate(bodies)]
    expected = [
        record
        for n, record in enumerate(records)
        if query.lower() in record.lower()
        and severity(levels[n]) >= severity(level)
        and 0 <= n - since <= span
    ]
    found = texts(write(records), query=query, level=level, since=at(since), until=at(since + span))
    assert found == expected[::-1]
