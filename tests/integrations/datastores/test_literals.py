import pytest

from integrations.datastores.literals import masked


@pytest.mark.parametrize(
    ("query", "shown"),
    [
        ("UPDATE t1 SET a = 'it''s', b = -1.5e3 WHERE id = $1", "UPDATE t1 SET a = ?, b = -? WHERE id = $1"),
        (r"SELECT E'a\'b', x'1F', U&'d\0061t', 0xFF, .5", "SELECT ?, ?, ?, ?, ?"),
        ("SELECT $$a'b$$, $x$ $$ c $x$, price$1", "SELECT ?, ?, price$1"),
        ("SELECT \"it's 1\" FROM t WHERE name LIKE'a'", 'SELECT "it\'s 1" FROM t WHERE name LIKE?'),
        ("SELECT /* ann's */ 'a' -- bob's\n, 'b'", "SELECT ? , ?"),
        (r"SELECT 'a\' secret', 1", "SELECT ?"),  # its end depends on standard_conforming_strings
        ("SELECT /* /* */ ' */ 'secret'", "SELECT"),
    ],
)
def test_values_are_taken_out_and_names_stay(query, shown):
    assert masked(query) == shown


def test_no_value_shows_wherever_the_server_cut_the_query():
    query = r"INSERT INTO t VALUES ('z''z', E'z\'z', $q$z$z$q$, 777, 'z\z') /* z */ -- z"
    for end in range(len(query) + 1):
        assert not {"z", "7"} & set(masked(query[:end])), query[:end]
