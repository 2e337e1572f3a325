from datetime import UTC, datetime, timedelta

import pytest

from integrations.errors import IntegrationError
from integrations.logs import LogSource, check, scan, search, summarize
from integrations.logs import loki as reader
from integrations.logs.reading import Entry
from tests.integrations.logs.samples import JAVA, TRACES, at, texts

SOURCE = LogSource(loki='{app="shop"}')
NOW = datetime.now(UTC).replace(microsecond=0)


def ago(seconds):
    return NOW - timedelta(seconds=seconds)


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(reader, "PAGE_LINES", 6)


def test_streams_are_merged_newest_first_across_pages(loki, small_pages):
    for n in range(40, 0, -1):
        loki.push(ago(n), f"INFO order {n}", pod=f"shop-{n % 3}")
    loki.push(ago(1), "INFO order 0", app="other")
    assert texts(SOURCE) == texts(SOURCE, query="ORDER") == [f"INFO order {n}" for n in range(1, 41)]


def test_both_ends_of_the_range_are_included(loki):
    for n in range(5):
        loki.push(at(n), f"WARN tick {n}")
    result = search(SOURCE, since=at(1), until=at(2))
    assert result.entries == [Entry("WARN tick 2", at(2), "warning"), Entry("WARN tick 1", at(1), "warning")]
    assert result.left_out == []


def test_how_far_back_it_looked_is_stated(loki):
    loki.push(ago(3 * 86400), "old news")
    recent, everything = search(SOURCE), search(SOURCE, since=at(0))
    assert (len(recent.entries), len(everything.entries)) == (0, 1)
    assert "only for the 24 hours" in recent.left_out[0]
    assert "only for the 720 hours" in everything.left_out[0]


@pytest.mark.parametrize("query", ['" } |= "', "a\\b", "`", ".*", "Ωmega", "🙂"])
def test_the_query_stays_text(loki, query):
    loki.push(ago(2), f"INFO x {query.lower()} y\nINFO other")
    assert texts(SOURCE, query=query) == [f"INFO x {query.lower()} y"]


def test_a_level_is_found_in_the_line_or_in_a_label(loki, small_pages, monkeypatch):
    monkeypatch.setattr(reader, "MAX_PAGES", 2)
    loki.push(ago(90), "ERROR in the line")
    loki.push(ago(80), "in a label", severity_text="Error")
    loki.push(ago(70), "INFO no errors")
    loki.push(ago(9), "\n".join(["INFO fine"] * 50))
    assert texts(SOURCE, level="error") == ["in a label", "ERROR in the line"]


@pytest.mark.parametrize("trace", TRACES.values(), ids=TRACES)
def test_a_trace_is_whole_however_it_is_found(loki, trace):
    for n, each in enumerate(trace.split("\n")):
        loki.push(ago(9), each, pod="a", detected_level="unknown" if n else "error")
        loki.push(ago(9), "INFO ok", pod="b")
    assert (
        texts(SOURCE, query=trace[-7:]) == texts(SOURCE, query="e") == texts(SOURCE, level="error") == [trace]
    )


def test_a_trace_that_the_shipper_joined_needs_no_lookup(loki, server):
    loki.entries = [(int(ago(9).timestamp()) * 10**9, {"app": "shop"}, JAVA)]
    assert texts(SOURCE, query="timed out") == [JAVA]
    assert len(server.requests) == 1


def test_a_trace_is_whole_across_pages(loki, small_pages):
    for second in (30, 20, 10):
        loki.push(ago(second), f"{JAVA}\nINFO next")
    assert texts(SOURCE) == ["INFO next", JAVA] * 3


def test_lookups_of_traces_are_bounded(loki, monkeypatch):
    monkeypatch.setattr(reader, "MAX_TRACE_LOOKUPS", 1)
    loki.push(ago(20), JAVA)
    loki.push(ago(10), JAVA)
    result = search(SOURCE, query="exhausted", since=ago(60))
    assert [entry.text for entry in result.entries] == [JAVA, JAVA.split("\n")[0]]
    assert "without the rest of their stack trace" in result.left_out[0]


def test_lines_of_one_instant_survive_a_page_break(loki, small_pages):
    loki.entries = [
        (int(ago(9 + n // 4).timestamp()) * 10**9, {"app": "shop"}, f"line {n}") for n in range(12)
    ]
    assert sorted(texts(SOURCE)) == sorted(texts(SOURCE, query="line")) == sorted(e[2] for e in loki.entries)


def test_more_lines_in_one_instant_than_a_page_holds_is_stated(loki, small_pages):
    loki.entries = [(int(ago(9).timestamp()) * 10**9, {"app": "shop"}, f"line {n}") for n in range(9)]
    assert search(SOURCE, since=ago(60)).left_out == [
        "Of the lines that share one instant, only 6 were read."
    ]


@pytest.mark.parametrize(
    ("module", "limit", "why"), [(reader, "MAX_PAGES", "lines"), (scan, "MAX_SECONDS", "seconds")]
)
def test_reading_is_bounded(loki, monkeypatch, module, limit, why):
    monkeypatch.setattr(module, limit, 0)
    result = search(SOURCE, since=ago(60))
    assert result.truncated
    assert f"Reading stopped after 0 {why}" in result.left_out[0]


def test_summarizes_against_a_baseline(loki):
    loki.push(ago(900), "INFO order 1 shipped")
    loki.push(ago(9), "INFO order 2 shipped\nERROR disk full")
    result = summarize(SOURCE, since=ago(60), new_since=ago(60))
    assert [(each.pattern, each.new) for each in result.patterns] == [
        ("disk full", True),
        ("order <*> shipped", False),
    ]


@pytest.mark.parametrize("use", [search, summarize, check])
def test_a_selector_that_matches_nothing_is_an_error(loki, use):
    loki.push(ago(1), "hello", app="other")
    with pytest.raises(IntegrationError, match=r'no line for \{app="shop"\}'):
        use(SOURCE)


@pytest.mark.parametrize("options", [{"query": "absent"}, {"since": ago(-3600)}, {"until": at(0)}])
def test_no_match_in_a_live_stream_is_no_error(loki, options):
    loki.push(ago(1), "hello")
    assert texts(SOURCE, **options) == []


def test_check_says_how_fresh_the_log_is(loki):
    loki.push(ago(5), "hello")
    assert check(SOURCE).endswith(f"its last line is from {ago(5):%Y-%m-%d %H:%M:%S} UTC.")


def test_a_lines_own_metadata_does_not_part_a_trace(loki):
    for n, each in enumerate(JAVA.split("\n")):
        loki.push(ago(9), each, k8s_pod_name="a", trace_id=str(n), observed_timestamp=str(n))
        loki.push(ago(9), "INFO ok", k8s_pod_name="b", trace_id=str(n))
    assert texts(SOURCE, level="error") == texts(SOURCE, query="timed out") == [JAVA]


def test_a_level_in_the_line_beats_the_label(loki):
    loki.push(ago(9), "ERROR disk full", detected_level="info")
    loki.push(ago(8), "INFO no error", detected_level="error")
    assert texts(SOURCE, level="error") == ["ERROR disk full"]
