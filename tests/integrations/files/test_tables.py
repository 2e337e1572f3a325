from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from integrations.files.documents import parse_yaml
from integrations.files.rows import Layout
from integrations.files.tables import parse_table
from integrations.files.text import FileError

LAYOUT = Layout("pets", {"name": (), "born_at": ("born",)}, required=("name",), strict=True)


def table(name, text):
    return parse_table(Path(name), text, LAYOUT)


def values(name, text):
    return [(row.words("name"), row.words("born_at")) for row in table(name, text).rows]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'name,born_at\n"Rex, Jr",1.10\nno,\n'),
        ("a.csv", "sep=;\nMy pets;\n\n NAME ;Born At;\nRex, Jr;1.10;\n;;\nNAME;Born At;\nno\n"),
        ("a.csv", "Colour\tborn\tName\nred\t1.10\tRex,\u00a0Jr\u200b\n\t\t\x1b[32mno\x1b[0m"),
        ("a.csv", '```csv\nname, bornAt\n"Rex,\nJr", "1.10"\nno,\n```\n'),
        ("a.json", '[{"Name": "Rex, Jr", "born": 1.10}, {}, {"name": "no", "born": NaN}]'),
        ("a.json", '{"results": [{"name": "Rex, Jr", "born": "1.10"}, {"name": "no"}]}'),
        ("a.txt", '{"name": "Rex, Jr", "born": 1.10}\n{"name": "no"}\n'),
        ("a.YML", "x-base: &b {born: 1.10, name: x}\npets:\n- {<<: *b, name: 'Rex, Jr'}\n-\n- name: no\n"),
        ("a.txt", "- name: Rex, Jr\n  born: !!str 1.10\n---\nname: no\n---\npets:\n---\n"),
    ],
)
def test_each_spelling_gives_the_same_rows(name, text):
    assert values(name, text) == [("Rex, Jr", "1.10"), ("no", "")]


def test_what_is_passed_over_is_reported():
    found = table("a.csv", "Pets\n\nname,born,Born at,colour\nRex,1,2,red\n")
    assert (found.skipped, list(found.extra)) == ([1], ["born", "colour"])
    assert found.rows[0].text("born_at") == "2"


def test_yaml_changes_no_value_that_only_looks_like_a_number_or_a_switch():
    found = parse_yaml(Path("a"), "[no, 010, 12:30, 2025-01-02, 12, 0.5, true, '1', ~]")
    assert found == [["no", "010", "12:30", "2025-01-02", 12, 0.5, True, "1", None]]


BOMB = "- &a0 [x, x]\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25))
CHAIN = "- &a0 [x]\n" + "".join(f"- &a{n + 1} [*a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", " \n", "is empty"),
        ("a.csv", "a,b\n1,2", "no header row with the columns name"),
        ("a.csv", "born,b\n1,2", "line 1: the header has no name column. It has: born, b"),
        ("a.csv", "name,Name\n1,2", "line 1: name is given twice"),
        ("a.csv", 'name,born\n"a\nb",1\nRex, Jr,2', "line 4: there are more values"),
        ("a.csv", 'name,born\nRex,"1\nTom,2\n', "line 2: a quoted value does not end"),
        ("a.csv", "name\n" + "x" * 1001, "line 2: name has 1,001 characters; the limit is 1,000"),
        ("a.json", '[\n{"name": 1},\n]', "line 3: this is not valid JSON"),
        ("a.json", '[{"name": 1, "name": 2}]', "'name' is repeated"),
        ("a.json", '[{"name": 1, "Name": 2}]', "item 1: name is given twice"),
        ("a.json", '[{"name": 1}, {"name": [2]}]', "item 2: name must be one value"),
        ("a.json", '["Rex"]', "item 1: each entry needs keys"),
        ("a.json", '{"cats": []}', "found the keys: cats"),
        ("a.json", "[" * 31 + "]" * 31, "nested more than 30"),
        ("a.json", "[" * 100_000, "nested more than 30"),
        ("a.json", "9" * 5000, "too many digits"),
        ("a.yaml", "pets: {rex: {}}", "expected a list of pets"),
        ("a.yaml", "pets:\n- name: a\nborn: 1", "line 3: unknown key 'born' beside `pets`"),
        ("a.yaml", "- name: a\n  name: b", "line 2: 'name' is already on line 1"),
        ("a.yaml", "pets:\n\t- name: a", "line 2: .* not tabs"),
        ("a.yaml", "- name: a: b", "line 1: this is not valid YAML"),
        ("a.yaml", "- name: a\n- name: \x07", "line 2: YAML does not allow"),
        ("a.yaml", "- name: !!python/name:os.system", "is not supported"),
        ("a.yaml", "- name: *x", "names no earlier anchor"),
        ("a.yaml", "- name: {{x}}", "a key must be text"),
        ("a.yaml", "- <<: 1", "takes a mapping"),
        ("a.yaml", "[" * 100_000, "nested more than 30"),
        ("a.yaml", CHAIN, "nested more than 30"),
        ("a.yaml", BOMB, "aliases repeat over"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_place_and_cause(name, text, message):
    with pytest.raises(FileError, match=f"^{name}.*{message}"):
        values(name, text)


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr("integrations.files.rows.MAX_ROWS", 2)
    with pytest.raises(FileError, match="line 4: the file is over the limit of 2 rows"):
        table("a.csv", "name\na\nb\nc")


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from(["a.csv", "a.json", "a.yaml", "a"]),
    st.lists(st.sampled_from(["name", "pets", ": ", "- ", "&a ", "*a", "<<", *'\n\t ,;"{}[]?|1'])).map(
        "".join
    ),
)
def test_any_text_gives_rows_or_names_the_file(name, text):
    try:
        outcome = table(name, text).path.name
    except FileError as error:
        outcome = str(error)
    assert outcome.startswith(name)
