import pytest

from integrations.errors import IntegrationError
from integrations.logs import LogSource, summarize, summary
from integrations.logs.tally import Pattern
from tests.integrations.logs.samples import JAVA, PYTHON, at, line, numbered


@pytest.fixture
def small_allowance(monkeypatch):
    monkeypatch.setattr(summary, "MAX_LINES", 50)
    monkeypatch.setattr(summary, "MAX_SEVERE_LINES", 20)
    monkeypatch.setattr(summary, "ONSET_LINES", 10)


def by_text(result):
    return {each.pattern: each for each in result.patterns}


def test_counts_a_pattern_with_its_times_and_latest_example(write):
    result = summarize(write(numbered(0, 10)), since=at(2), until=at(6))
    assert result.patterns == [Pattern("order <*> shipped", 5, at(2), at(6), "info", *numbered(6, 7), None)]
    assert (result.lines, result.truncated, result.left_out) == (5, False, [])
    assert result.searched.startswith("Summarized the file app.log from 2024")


@pytest.mark.parametrize("since", [None, at(100)])
def test_new_and_severe_come_before_frequent(write, since):
    before = [line(0, "mail bounced", "ERROR"), *numbered(1, 100)]
    news = [("reloaded", "INFO"), ("mail bounced", "ERROR"), ("pool low", "WARN"), ("disk full", "ERROR")]
    source = write(before + numbered(100, 200) + [line(200, *each) for each in news])
    result = summarize(source, since=since, new_since=at(100))
    assert [(each.pattern, each.new) for each in result.patterns] == [
        ("disk full", True),
        ("pool low", True),
        ("mail bounced", False),
        ("reloaded", True),
        ("order <*> shipped", False),
    ]


def test_with_no_earlier_log_nothing_is_called_new(write):
    assert summarize(write(numbered(10, 20)), since=at(5), new_since=at(5)).patterns[0].new is None


def test_a_log_with_no_times_is_still_summarized(write):
    (pattern,) = summarize(write(["job 1 done", "job 2 done"]), new_since=at(0)).patterns
    assert (pattern.count, pattern.first, pattern.new) == (2, None, None)


def test_traces_are_told_apart_by_their_exception(write):
    source = write([line(n, f"failed\n{trace}", "ERROR") for n, trace in enumerate([JAVA, JAVA, PYTHON])])
    assert [(each.pattern, each.count) for each in summarize(source).patterns] == [
        ("failed java.lang.IllegalStateException: pool exhausted", 2),
        ("failed stock.OutOfStock: <*>", 1),
    ]


def test_the_limit_is_stated(write):
    result = summarize(write(["one", "two", "three"]), limit=1)
    assert (len(result.patterns), result.lines, result.truncated) == (1, 3, True)
    assert result.left_out == ["Patterns not shown, being less telling: 2."]


def test_a_flood_hides_neither_the_baseline_nor_an_error(write, small_allowance):
    flood = [line(200, "retrying")] * 500
    result = summarize(
        write([*numbered(0, 9), line(100, "disk full", "ERROR"), *flood, *numbered(300, 301)]),
        new_since=at(50),
    )
    assert {text: each.new for text, each in by_text(result).items()} == {
        "disk full": True,
        "retrying": True,
        "order <*> shipped": False,
    }
    assert result.truncated
    assert result.left_out == [
        "Counts and first times cover only the newest 50 lines and all older warnings and errors."
    ]


@pytest.mark.parametrize("error", [line(0, "boom", "ERROR"), "ERROR boom"])
def test_no_line_is_counted_twice_when_lines_share_a_time(write, small_allowance, error):
    source = write([error, error.replace("ERROR", "INFO")] * 35)
    assert summarize(source).patterns[0].count == 35


def test_a_flood_of_errors_does_not_hide_what_came_just_before_it(write, small_allowance):
    flood = [line(200 + n / 10, "upstream refused", "ERROR") for n in range(3000)]
    source = write([*numbered(0, 9), line(199, "certificate expired", "ERROR"), *flood])
    found = by_text(summarize(source, new_since=at(50)))
    assert (found["certificate expired"].count, found["certificate expired"].new) == (1, True)
    assert at(200) <= found["upstream refused"].first <= at(201)


@pytest.mark.parametrize(("gap", "count"), [(0, 70), (0.000001, 71)])
def test_a_flood_in_one_instant_is_not_counted_twice(write, small_allowance, gap, count):
    source = write([line(0, "boom", "ERROR")] + [line(gap, "boom", "ERROR")] * 200)
    assert summarize(source, since=at(0)).lines == count


def test_a_rare_old_error_is_not_new_behind_a_busy_baseline(write, small_allowance):
    source = write([line(0, "mail bounced", "ERROR"), *numbered(1, 200), line(300, "mail bounced", "ERROR")])
    result = summarize(source, since=at(250), new_since=at(250))
    assert result.patterns[0].new is False
    assert "what is new was judged only by the newest 50 lines" in result.left_out[0]


def test_what_the_baseline_left_out_is_said_once(write):
    write(b"BZh9...", "app.log.1.bz2")
    (note,) = summarize(write(numbered(0, 9)), since=at(5), new_since=at(5)).left_out
    assert "bzip2" in note


def test_a_missing_source_is_an_error(tmp_path):
    with pytest.raises(IntegrationError, match="No log file"):
        summarize(LogSource(files=[f"{tmp_path}/*"]))
