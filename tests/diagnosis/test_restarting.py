"""Only a fault of the service's own, of a kind that a restart cures, draws no objection."""

import pytest

from tests.diagnosis.conftest import at

NO_CASE = "nothing shows a fault of a kind that a restart cures"
CALLS = "its errors are about calls to something else"
POOL = ("ERROR connection pool exhausted", -3, 10)
TIMEOUT = "ERROR read timed out calling 10.0.0.7:5432"


@pytest.mark.parametrize(
    ("streams", "fields", "objection"),
    [
        ([POOL], {}, None),
        ([POOL, (TIMEOUT, -8, -6)], {}, None),
        ([("ERROR too many open files", -3, 10), (TIMEOUT, -3, 10)], {}, None),
        ([("FATAL panic: nil map", -3, -3)], {"status": "down"}, None),
        ([], {"status": "down", "status_detail": "Connection refused"}, None),
        ([], {"status": "down", "calm": (-90, -4)}, None),
        ([], {"status": "down", "status_detail": "Connection refused", "status_since": at(-3)}, NO_CASE),
        ([("FATAL panic: too many open files", -3, 10)], {}, "it has crashed again and again"),
        ([], {"calm": (-90, -4)}, NO_CASE),
        ([], {"status": "down", "status_detail": "HTTP 503"}, NO_CASE),
        ([("ERROR KeyError: 'currency'", -3, 10)], {"status": "down"}, NO_CASE),
        ([("FATAL panic: nil map", -3, -3)], {}, NO_CASE),
        ([POOL, (TIMEOUT, -3, 10)], {}, CALLS),
        ([("ERROR unexpected status 500 from 10.0.0.7:80", -3, 10)], {"status": "down"}, CALLS),
        ([("ERROR call to 10.0.0.7:80 failed: out of memory", -3, 10)], {}, CALLS),
        ([("FATAL panic: nil map", -3, 10)], {"status": "down"}, "it has crashed again and again"),
        ([("FATAL sorry, too many clients already", -3, 10)], {}, "its clients would open as many"),
        ([POOL, ("ERROR overloaded", -3, 10)], {}, "it is under load from its callers"),
        ([("ERROR database is locked", -3, 10)], {}, None),
        ([("ERROR lock wait timeout", -3, 10)], {"calls": ["db"]}, "the lock may be held in something"),
    ],
)
def test_the_case_for_a_restart(catalog, streams, fields, objection):
    catalog.add("db")
    catalog.add("web", *streams, **fields)
    first = catalog.rank("web")["causes"][0]
    assert first["service"] == "web"
    if objection:
        assert first["against_restart"].startswith(objection)
    else:
        assert first["against_restart"] is None


@pytest.mark.parametrize(
    ("status", "reason"),
    [
        ("down", "cache is down, and seems to have stopped."),
        ("unknown", "cache is logging warnings of its own."),
    ],
)
def test_a_last_warning_is_not_called_errors(catalog, status, reason):
    catalog.write(
        "cache",
        "71:M 14 Mar 2023 08:55:00.101 * Ready to accept connections\n"
        "71:M 14 Mar 2023 08:59:35.202 # User requested shutdown...\n"
        "71:M 14 Mar 2023 08:59:35.203 # Redis is now ready to exit, bye bye...\n",
    )
    catalog.add("cache", calm=None, status=status, status_detail="Connection refused")
    assert catalog.rank("cache")["causes"][0]["reason"] == reason


def test_a_caller_s_word_is_no_case_for_a_restart(catalog):
    catalog.add("api", status="degraded")
    catalog.add("web", ("ERROR call to api failed: out of memory", -3, 10), calls=["api"])
    first = catalog.rank("web")["causes"][0]
    assert (first["service"], first["against_restart"]) == ("api", NO_CASE)
