from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import listing
from core.templatetags import ui
from core.text import canonical, storable
from core.web import charts, markdown


def test_numbers_are_spelt_as_postgresql_hands_them_back():
    assert canonical(storable([1e16, -0.0, 1e-7, 2.0])) == "[10000000000000000,0.0,1e-07,2.0]"


def test_what_a_database_would_refuse_is_replaced():
    assert storable({"a\0": ("\ud800", float("nan"), 1.5)}) == {"a\ufffd": ["\ufffd", "nan", 1.5]}


def test_canonical_json_has_one_spelling():
    assert canonical({"b": "é", "a": [1, None]}) == '{"a":[1,null],"b":"é"}'


def test_a_long_list_of_choices_is_cut_and_counted():
    assert listing([]) == "none"
    assert listing(map(str, range(60))).endswith("48, 49 and 10 more")


@pytest.mark.parametrize("outside_links", [True, False])
@pytest.mark.parametrize(
    "text", ["<script>x</script>", "![a](http://e.test/a)", "[a](javascript:x)", "<b onclick=x>"]
)
def test_markdown_runs_and_fetches_nothing(text, outside_links):
    html = markdown.render(text, outside_links=outside_links)
    assert not any(part in html for part in ("<script", "<img", 'href="javascript', "<b "))


@pytest.mark.parametrize("link", ["https://e.test/", "//e.test/", "/\\e.test", "/login/?next=//e.test"])
def test_a_model_can_link_only_to_our_own_pages(link):
    assert "href" not in markdown.render(f"[a]({link})", outside_links=False)
    assert 'href="/runbooks/a-b/"' in markdown.render("[a](/runbooks/a-b/)", outside_links=False)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("ab *_`[]()<>&#|~!\\\n", max_size=30))
def test_escaped_words_and_code_blocks_make_no_markup(text):
    assert markdown.render(f"x {markdown.escape(text)}", outside_links=True).count("<") == 2
    assert markdown.render(markdown.code_block(text), outside_links=True).count("<") == 4


def test_an_approver_sees_characters_that_would_hide():
    assert ui.exact("safe\u202eevil\u200b é") == '"safe\\u202eevil\\u200b é"'


def test_a_chart_breaks_its_line_at_a_gap():
    svg = charts.line_chart([[(0, 0), (5, 10), (7, None), (10, 5)]], span=10, label="<x>")
    assert 'd="M0.0,97.0 300.0,3.0h0M600.0,50.0h0"' in svg
    assert "&lt;x&gt;" in svg


def test_a_chart_of_extremes_has_finite_coordinates():
    svg = charts.line_chart([[(0, -1.7e308), (1, 1.7e308)]], span=1, label="x")
    assert 'd="M0.0,97.0 600.0,3.0h0"' in svg


def test_a_chart_marks_only_the_latest_events_of_its_period():
    start = datetime(2026, 1, 1, tzinfo=UTC)
    events = [(start + timedelta(minutes=minute), f"<{minute}>") for minute in (-1, 1, 2, 4, 6, 8, 11)]
    marks = charts.marks(events, start, start + timedelta(minutes=10))
    assert marks == [(0.2, "<2>"), (0.4, "<4>"), (0.6, "<6>"), (0.8, "<8>")]
    assert charts.marks([(start, "now")], start, start) == []
    svg = charts.line_chart([], span=10, label="x", marks=marks)
    assert ('"start">&lt;2&gt;<' in svg, '"end">&lt;8&gt;<' in svg) == (True, True)


def test_a_young_series_fills_its_chart():
    metric = {"name": "errors", "series": [{"_points": [[840, 0], [900, 1]]}]}
    drawn = ui.metric_chart(metric, "2026-01-01T00:00:00Z", "2026-01-01T00:15:00Z")
    assert 'd="M0.0,97.0 600.0,3.0h0"' in drawn["chart"]
    assert drawn["since"] == datetime(2026, 1, 1, 0, 14, tzinfo=UTC)
