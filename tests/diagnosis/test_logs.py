"""Durations, addresses, echoes and noise in logs."""

import pytest

from tests.diagnosis.test_ranking import DISK, order

REFUSED = "ERROR dial tcp {}: connection refused"


@pytest.mark.parametrize(
    ("line", "quick", "slow"),
    [
        ("INFO GET /cart status=200 duration_ms={}", 30, 1500),
        ("INFO handled request in {} ms", 30, 1500),
        ("INFO request done took={}", "30ms", "1.5s"),
        ('INFO "GET /cart HTTP/1.1" 200 5 "-" "curl" {}', "0.030", "1.500"),
        ("INFO GET /cart 200 {} ms - 5", 30, 1500),
    ],
)
def test_durations_in_ordinary_lines_are_latency(catalog, line, quick, slow):
    catalog.add("db")
    catalog.add(
        "web", (line.format(quick), -20, -3.1, 5), (line.format(slow), -3, 10, 5), calm=None, calls=["db"]
    )
    result = catalog.rank("web", title="p95 is above 1 s")
    assert (result["summary"], result["causes"][0]["kind"]) == ("web has become slow.", "latency")
    assert "from 0.03 s to 1.5 s" in result["card"]


@pytest.mark.parametrize(("quick", "slow"), [(10, 16), (2, 30), (20, 45)])
def test_a_few_milliseconds_more_are_no_cause(catalog, quick, slow):
    line = "INFO GET / took {} ms"
    catalog.add("web", (line.format(quick), -20, -3.1, 5), (line.format(slow), -3, 10, 5), calm=None)
    assert [each for each in catalog.rank("web")["causes"] if each["kind"] == "latency"] == []


def test_a_short_duration_is_quoted_as_it_was(catalog):
    line = "INFO GET / took {} ms"
    catalog.add("web", (line.format(2), -20, -3.1, 5), (line.format(400), -3, 10, 5), calm=None)
    assert "from 0.002 s to 0.4 s" in catalog.rank("web")["card"]


def test_a_slow_dependency_is_found_from_durations(catalog):
    def timed(quick, slow):
        return (f"INFO GET / took {quick} ms", -20, -3.1, 5), (f"INFO GET / took {slow} ms", -3, 10, 5)

    catalog.add("prices", *timed(15, 900), calm=None)
    catalog.add("stock", *timed(15, 15), calm=None)
    catalog.add("web", *timed(40, 930), calm=None, calls=["prices", "stock"])
    result = catalog.rank("web")
    assert (order(result), result["path"]) == (["prices", "web"], ["web", "prices"])


@pytest.mark.parametrize(
    ("said", "fields", "streams"),
    [
        ("127.0.0.1:9001", {"addresses": ["localhost:9001"]}, ()),
        ("pay.internal:443", {"addresses": ["pay.internal"]}, ()),
        ("10.4.0.7:9001", {"addresses": ["127.0.0.1:9001"]}, ()),
        ("10.4.0.7:9001", {}, [("INFO listening on port 9001", -80, -80)]),
    ],
)
def test_an_address_stands_for_its_service(catalog, said, fields, streams):
    catalog.add("ledger", *streams, calm=None, **fields)
    catalog.add("search", calm=None, addresses=["127.0.0.1:9002"])
    catalog.add("web", (REFUSED.format(said), -3, 10), calls=["ledger", "search"])
    assert order(catalog.rank("web")) == ["ledger", "web"]


@pytest.mark.parametrize(
    "line",
    [
        "ERROR rpc /shop.CurrencyService/Convert failed: Unavailable",
        "ERROR could not retrieve currencies: rpc error: code = Unavailable",
    ],
)
def test_the_name_of_a_call_stands_for_its_service(catalog, line):
    catalog.add("currencyservice", calm=None)
    catalog.add("web", (line, -3, 10), calls=["currencyservice"])
    assert order(catalog.rank("web"))[0] == "currencyservice"


@pytest.mark.parametrize(
    ("relayed", "cause"), [("", "web"), ("rpc error: code = Internal desc = ", "checkout")]
)
def test_a_misspelt_host_is_the_fault_of_whoever_asked_for_it(catalog, relayed, cause):
    catalog.add("payments-gateway")
    catalog.add("checkout", calls=["payments-gateway"])
    line = f"ERROR {relayed}rpc error: dial tcp: lookup payment-gateway on 10.0.0.2:53: no such host"
    catalog.add("web", (line, -3, 10), calls=["checkout", "payments-gateway"])
    first = catalog.rank("web")["causes"][0]
    assert (first["service"], first["kind"]) == (cause, "config")


@pytest.mark.parametrize("calls", [["books"], []])
def test_a_store_s_message_belongs_to_the_store(catalog, calls):
    said = "cannot execute UPDATE in a read-only transaction"
    catalog.add("books", (f"ERROR {said}", -3, 10))
    catalog.add("web", (f"ERROR could not save the basket: {said}", -3, 10, 2), calls=calls)
    result = catalog.rank("web")
    assert (order(result)[0], result["victims"]) == ("books", ["web"])


def test_a_full_database_is_the_cause_though_no_caller_declares_it(catalog):
    catalog.add("main-mysql", ("WARN Too many connections", -4, 10))
    catalog.add("mail")
    catalog.add("web", ("ERROR Too many connections", -3, 10), calls=["mail"])
    first = catalog.rank("web")["causes"][0]
    assert (first["service"], first["kind"]) == ("main-mysql", "connections")


def test_a_store_that_logs_nothing_is_known_by_its_client_s_error(catalog):
    catalog.add("sessions-redis", calm=None)
    line = "ERROR redis.exceptions.OutOfMemoryError: command not allowed when used memory > 'maxmemory'."
    catalog.add("web", (line, -3, 10), calls=["sessions-redis"])
    first = catalog.rank("web")["causes"][0]
    assert (first["service"], first["kind"]) == ("sessions-redis", "memory")
    assert "would lose its data" in first["against_restart"]


def test_a_wait_for_a_lock_counts_though_it_is_logged_as_information(catalog):
    catalog.add("postgres", ("INFO process 7 still waiting for ShareLock on transaction 9", -3, 10))
    catalog.add("web", ("ERROR psycopg.errors.QueryCanceled: statement timeout", -3, 10), calls=["postgres"])
    first = catalog.rank("web")["causes"][0]
    assert (first["service"], first["kind"]) == ("postgres", "lock")
    assert "cut off all the others" in first["against_restart"]


def test_noise_at_start_up_is_discounted(catalog):
    starting = (
        ("ERROR could not seed the table: it exists", -5, -4.7, 2),
        ("INFO listening on :80", -4.6, -4.6),
    )
    catalog.add("db", *starting, ("WARN this option is deprecated", -3, 10))
    catalog.add("web", calls=["db"])
    assert catalog.rank("web")["causes"] == []


def test_a_service_that_cannot_start_is_the_cause_when_others_reach_the_same_store(catalog):
    catalog.add("db")
    for name in ("a", "b", "c"):
        catalog.add(name, calls=["db"])
    catalog.add(
        "api", ("ERROR Application run failed: cannot connect to db", -3, -3), calm=(-90, -3), calls=["db"]
    )
    catalog.add("web", ("WARN no servers available for service: api", -3, 10), calls=["api"])
    first = catalog.rank("web")["causes"][0]
    assert (first["service"], first["against_restart"]) == (
        "api",
        "a new process would fail to start in the same way",
    )


def test_our_own_health_checks_lines_are_left_out(catalog):
    catalog.add("api", ('ERROR "GET /healthz HTTP/1.1" 503 0 "-" "seconder"', -3, 10, 5))
    catalog.add("web", calls=["api"])
    assert catalog.rank("web")["causes"] == []


def test_a_log_is_not_silent_for_want_of_requests(catalog):
    catalog.add("mail", calm=(-90, -4))
    catalog.add("web", DISK, calls=["mail"])
    assert order(catalog.rank("web")) == ["web"]
