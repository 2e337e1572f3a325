"""Faults that run from a caller to the service that it calls."""

import pytest

from tests.diagnosis.test_ranking import blaming, order

LIMITED = "WARN rate limit exceeded client=importer"


def turned_away(user):
    return f'FATAL password authentication failed for user "{user}"', -4, 10


@pytest.mark.parametrize(
    "line",
    [
        LIMITED,
        "ERROR queue is full, 87% of requests from importer",
        "WARN overloaded, top talker: user importer",
        'FATAL too many connections for role "importer"',
        "ERROR lock wait timeout, blocked by importer",
    ],
)
def test_a_caller_that_asks_too_much_is_the_cause(catalog, line):
    catalog.add("api", (line, -4, 10), status="degraded")
    catalog.add("importer")
    catalog.add("web", blaming("api"), calls=["api"])
    result = catalog.rank("web")
    first = result["causes"][0]
    assert first["reason"] == "importer shows signs of overloading a service that it calls."
    assert "stop or slow that work" in first["against_restart"]
    assert result["victims"] == ["api", "web"]


def test_a_flood_is_not_excused_by_the_trouble_that_it_makes(catalog):
    catalog.add("api", (LIMITED, -4, 10), ("ERROR out of memory", -2, 10), status="down")
    catalog.add("importer", blaming("api"), calls=["api"])
    assert order(catalog.rank("importer")) == ["importer", "api"]


@pytest.mark.parametrize(
    ("own", "theirs"),
    [
        ([("ERROR out of memory", -8, 10), (LIMITED, -4, 10)], []),
        ([(LIMITED, -4, 10)], [blaming("api", -8)]),
        ([(LIMITED, -4, 10), ("WARN rate limit exceeded client=web", -4, 10)], []),
        ([("ERROR overloaded, dropped a request from importer", -4, 10)], []),
    ],
    ids=["it failed first", "retries", "every caller", "only dropped"],
)
def test_a_caller_is_not_at_fault_for_being_there(catalog, own, theirs):
    catalog.add("api", *own, status="degraded")
    catalog.add("importer", *theirs, calls=["api"])
    catalog.add("web", blaming("api"), calls=["api"])
    first = catalog.rank("web")["causes"][0]
    assert first["service"] == "api"
    assert "under load from its callers" in first["against_restart"]


def test_limits_that_bite_after_a_change_are_the_change_s_doing(catalog):
    catalog.add("api", (LIMITED, -4, 10))
    catalog.add("importer", blaming("api"), calls=["api"])
    catalog.change("api", -5)
    assert order(catalog.rank("importer"))[0] == "api"


@pytest.mark.parametrize(
    ("server", "client"),
    [
        ([turned_away("web")], "ERROR cannot connect to db"),
        ([turned_away("app_rw")], "ERROR cannot connect to db: password authentication failed"),
        ([], "ERROR call to db failed: 401 Unauthorized"),
    ],
)
def test_the_one_caller_that_is_turned_away_is_the_cause(catalog, server, client):
    catalog.add("db", *server)
    catalog.add("web", (client, -4, 10), calls=["db"], status="down")
    first = catalog.rank("web")["causes"][0]
    assert first["reason"] == "web shows signs of refused credentials."
    assert first["against_restart"] == "a restart changes no credentials"


def test_a_service_that_turns_everyone_away_is_the_cause(catalog):
    catalog.add("db", turned_away("web"), turned_away("mail"))
    catalog.add("mail", blaming("db"), calls=["db"])
    catalog.add("web", blaming("db"), calls=["db"])
    assert order(catalog.rank("web"))[0] == "db"


def test_a_refusal_that_is_passed_on_is_not_the_caller_s(catalog):
    catalog.add("pay", ("ERROR the card network says: invalid API key", -4, 10))
    catalog.add("web", ("ERROR call to pay failed: invalid API key", -4, 10), calls=["pay"])
    assert order(catalog.rank("web"))[0] == "pay"


def test_a_flooded_service_that_only_warns_explains_its_callers(catalog):
    catalog.add("api", ("WARN shedding, 80% of requests from importer", -4, 10))
    catalog.add("importer")
    catalog.add("web", ("ERROR call to 10.0.0.7:80 timed out", -3, 10), calls=["api"], status="down")
    result = catalog.rank("web")
    assert (order(result)[0], result["victims"]) == ("importer", ["api", "web"])
