"""Small inputs that would take much memory or time once parsed."""

import json
from pathlib import Path

import pytest

from benchmarks.alert_storm import storm
from integrations.files import documents
from integrations.files.documents import MAX_DELIVERY_VALUES, excess, parse_json, parse_yaml
from integrations.files.front_matter import split_front_matter
from integrations.files.text import FileError

FILE = Path("a")
LONG = "x" * 50_000


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        ("a." * 30_000 + "a=1", "100 dots"),
        ("[" + '"a" . ' * 5000 + "a]", "100 dots"),
        ("x = {" + "a." * 5000 + "a=1}", "100 dots"),
        ("".join(f"k{number}{'.a' * 90}=1\n" for number in range(1000)), "64,000 characters"),
    ],
    ids=["key", "table", "inline", "many keys"],
)
def test_toml_with_long_dotted_keys_is_refused(block, cause):
    with pytest.raises(FileError, match=f"over the limit of {cause}"):
        split_front_matter(FILE, f"+++\n{block}\n+++\nText")


@pytest.mark.parametrize("anchored", [LONG, f"[{LONG}]", f"{{? {LONG}: 1}}"], ids=["text", "list", "key"])
def test_aliases_of_a_long_string_are_refused(anchored):
    with pytest.raises(FileError, match="aliases repeat over 10,000,000 characters"):
        parse_yaml(FILE, f"first: &a {anchored}\nrest: [{'*a,' * 90_000}]")


@pytest.mark.parametrize("parse", [parse_json, parse_yaml])
@pytest.mark.parametrize(
    ("item", "count", "cause"), [("{},", 2_000_000, "lists and mappings"), ("1,", 7_000_000, "values")]
)
def test_millions_of_tiny_values_are_refused(parse, item, count, cause):
    with pytest.raises(FileError, match=f"over [0-9,]+ {cause}, which is the limit"):
        parse(FILE, f"[{item * count}0]")


@pytest.mark.parametrize(
    ("parse", "text"), [(parse_json, "1 " * 200), (parse_yaml, "- 1\n" * 200), (parse_yaml, "- - - 1\n" * 20)]
)
def test_values_without_punctuation_count_too(parse, text, monkeypatch):
    monkeypatch.setattr(documents, "MAX_VALUES", 100)
    with pytest.raises(FileError, match="which is the limit"):
        parse(FILE, text)


def test_the_first_of_several_merged_mappings_wins():
    [found] = parse_yaml(FILE, "<<:\n- {a: 1}\n- {a: 2, b: 2, c: 2}\nc: 3")
    assert (found, found.lines["a"], found.lines["b"], found.lines["c"]) == (
        {"a": 1, "b": 2, "c": 3},
        2,
        3,
        4,
    )


def test_a_delivery_may_hold_the_largest_storm_and_not_as_many_bytes_of_nothing():
    assert excess(storm("big", 10, 60_000).decode(), MAX_DELIVERY_VALUES) == ""
    assert "300,000 lists and mappings" in excess(json.dumps([{}] * 400_000), MAX_DELIVERY_VALUES)
