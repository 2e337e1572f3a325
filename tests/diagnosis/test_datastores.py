"""Faults of a real PostgreSQL and a real Redis, through `inspect_datastore` and `rank_causes`."""

from contextlib import ExitStack, suppress
from datetime import timedelta

import pytest
import redis
from django.utils import timezone

from agent.models import ToolState
from diagnosis.detectors import datastores as detector
from incidents.models import Service
from integrations import datastores
from integrations.errors import IntegrationError
from seconder import doctor
from tests.support.datastores import SLOTS, Orders, Replica, watch_redis
from tests.support.programs import eventually, free_port
from tests.support.redis import Redis

pytestmark = pytest.mark.system

POOL = "ERROR QueuePool limit of size 5 overflow 10 reached, connection timed out"
VAGUE = "ERROR POST /orders failed with 500 after 5003 ms"


@pytest.fixture(scope="module")
def orders():
    with Orders() as server:
        yield server


@pytest.fixture
def clients(orders, catalog, monkeypatch):
    monkeypatch.setenv("STORE_URL", orders.url_of())
    monkeypatch.setattr(detector, "HELD_S", 0)
    catalog.add("store", calm=None, postgres={"url": "${STORE_URL}"})
    with orders.clients() as clients:
        yield clients


@pytest.fixture
def cache(catalog, monkeypatch):
    with Redis() as server:
        monkeypatch.setenv("STORE_URL", watch_redis(server))
        catalog.add("store", calm=None, redis={"url": "${STORE_URL}"})
        yield server


def rank(catalog, complaint=VAGUE, **incident):
    """The shop calls the store, and has been logging the complaint for two minutes."""
    now = timezone.now()
    lines = [
        f"{now - timedelta(seconds=ago):%Y-%m-%dT%H:%M:%SZ} {complaint if ago < 120 else 'INFO handled request'}\n"
        for ago in range(3000, -1, -5)
    ]
    catalog.write("shop", "".join(lines))
    if not Service.objects.filter(name="shop"):
        catalog.add("shop", calm=None, calls=["store"])
    return catalog.rank("shop", opened_at=now, **incident)


def first(ranking):
    return ranking["causes"][0]["service"], ranking["causes"][0]["kind"], ranking["thin"]


def blamed(ranking):
    """What the store itself showed."""
    evidence = [each for cause in ranking["causes"] for each in cause["evidence"]]
    return " ".join(each["text"] for each in evidence if each["kind"] == "datastore")


@pytest.mark.parametrize("complaint", [VAGUE, POOL, "ERROR canceling statement due to lock timeout"])
@pytest.mark.parametrize("waiters", [1, 3])
def test_a_lock_is_the_stores_fault_and_its_root_blocker_is_named(catalog, clients, complaint, waiters):
    pid = clients.hold().info.backend_pid
    for _ in range(waiters):
        clients.wait()  # the later ones queue behind the first
    found = rank(catalog, complaint)
    assert first(found) == ("store", "lock", False)
    assert f"session {pid} of user reports (reports-job from 127.0.0.1)" in found["summary"]
    assert "cut off all the others" in found["causes"][0]["against_restart"]


def test_the_read_shows_who_blocks_whom_and_no_value(catalog, clients):
    pid = clients.hold("UPDATE orders AS \"<b>\" SET email = 'ann@example.com'").info.backend_pid
    clients.wait(), clients.wait()
    found = catalog.call("inspect_datastore", name="store")
    (blocker,) = found["blockers"]
    assert (blocker["session"]["pid"], blocker["blocks"], found["oldest_transaction"]["pid"]) == (pid, 2, pid)
    assert [(each["user"], each["state"], each["count"]) for each in found["clients"]] == [
        ("shop", "active", 2),
        ("reports", "idle in transaction", 1),
    ]
    for shown in (f"3 of {SLOTS}", "&lt;b&gt;&quot; SET email = ?", f"waits for {pid}"):
        assert shown in found["card"]
    assert "example.com" not in str(found)


def test_a_brief_wait_is_no_fault(catalog, clients, monkeypatch):
    monkeypatch.setattr(detector, "HELD_S", 600)
    clients.hold(), clients.wait()
    assert not blamed(rank(catalog))


def test_an_open_transaction_is_a_suspect_only_if_clients_complain_of_locks(catalog, clients):
    clients.hold()
    assert not blamed(rank(catalog))
    assert "left open by session" in blamed(rank(catalog, "ERROR canceling statement due to lock timeout"))


def test_a_refusal_for_want_of_a_slot_is_itself_the_evidence(catalog, clients):
    clients.fill()
    found = rank(catalog, POOL)
    assert first(found) == ("store", "connections", False)
    assert "remaining connection slots" in blamed(found)
    assert "no connection to spare" in catalog.call("inspect_datastore", name="store")["card"]
    with pytest.raises(IntegrationError, match="no connection to spare"):
        datastores.check(Service.objects.get(name="store").settings.datastore)


def test_from_a_reserved_slot_it_names_who_fills_the_server(catalog, clients, orders, monkeypatch):
    monkeypatch.setenv("STORE_URL", orders.url())
    clients.hold(), clients.wait(), clients.fill()
    found = rank(catalog)
    assert (first(found), found["causes"][0]["remedy"]) == (("store", "connections", False), None)
    assert f"{SLOTS - 2} of them idle for user reports" in found["summary"]


def test_slots_that_are_full_of_waiters_are_the_locks_doing(catalog, clients, orders, monkeypatch):
    monkeypatch.setenv("STORE_URL", orders.url())
    clients.hold(), [clients.wait() for _ in range(6)], clients.fill()
    assert first(rank(catalog, "ERROR FATAL: sorry, too many clients already")) == ("store", "lock", False)


def test_a_users_own_limit_counts_if_its_clients_complain(catalog, clients, orders, request):
    orders.sql("ALTER ROLE shop CONNECTION LIMIT 4")
    request.addfinalizer(lambda: orders.sql("ALTER ROLE shop CONNECTION LIMIT -1"))
    clients.fill("shop")
    assert first(rank(catalog))[0] == "shop"
    found = rank(catalog, 'ERROR FATAL: too many connections for role "shop"')
    assert first(found) == ("store", "connections", False)
    assert "4 of the 4 connections that the user shop" in found["summary"]


def test_a_replica_that_has_stopped_replaying(catalog, clients, orders, monkeypatch):
    monkeypatch.setattr(detector, "BEHIND_S", 1)

    def lag():
        return catalog.call("inspect_datastore", name="store")["replication"]

    with Replica(orders) as replica:
        monkeypatch.setenv("STORE_URL", replica.url())
        store = Service.objects.get(name="store").settings.datastore
        eventually(
            lambda: (
                [(each.seconds, each.state) for each in datastores.inspect(store).replication]
                == [(0, "streaming")]
            )
        )
        replica.sql("SELECT pg_wal_replay_pause()")
        orders.sql("INSERT INTO orders VALUES (3, '')")
        eventually(lambda: datastores.inspect(store).replication[0].seconds)
        assert (first(rank(catalog)), lag()[0]["state"]) == (("store", "replication", False), "paused")
        monkeypatch.setenv("STORE_URL", orders.url_of())
        assert lag()[0]["replica"] == "walreceiver at 127.0.0.1"


def test_it_is_not_read_for_the_past_nor_against_the_operators_will(catalog, clients):
    clients.fill()
    assert not blamed(rank(catalog, status="resolved", resolved_at=timezone.now() + timedelta(seconds=5)))
    ToolState.objects.update_or_create(pk="inspect_datastore", defaults={"disabled": True})
    found = rank(catalog)
    assert not blamed(found)
    assert any("datastore of store could not be read" in gap for gap in found["not_checked"])


def test_doctor_tells_of_missing_rights(clients, orders, monkeypatch):
    def finding():
        return next(each for each in doctor._services() if each.subject == "datastore of store")

    assert (finding().level, "no reserved slot" in finding().text) == ("ok", True)
    monkeypatch.setenv("STORE_URL", orders.url_of("shop"))
    assert (finding().level, "Grant it pg_read_all_stats" in finding().text) == ("FAIL", True)


def test_a_service_that_is_no_datastore_or_is_hidden_is_refused(catalog):
    catalog.add("shop")
    catalog.add("vault", owner="security", restricted=True, redis={"url": "${STORE_URL}"})
    codes = [catalog.call("inspect_datastore", name=name)["code"] for name in ("shop", "vault")]
    assert codes == ["not_configured", "not_found"]


@pytest.mark.parametrize(
    ("policy", "faulty"), [("noeviction", True), ("volatile-lru", True), ("allkeys-lru", False)]
)
def test_a_full_redis_is_at_fault_unless_it_can_evict(catalog, cache, policy, faulty):
    cache.ask("CONFIG", "SET", "maxmemory", "4mb", "maxmemory-policy", policy)
    with redis.Redis.from_url(cache.url()) as client, suppress(redis.OutOfMemoryError):
        for number in range(500):
            client.set(f"key{number}", "x" * 10_000)
    found = rank(catalog)
    assert (first(found) == ("store", "memory", False)) == faulty
    assert policy in (found["summary"] if faulty else str(found["set_aside"]))
    assert "of 4.0\xa0MB" in catalog.call("inspect_datastore", name="store")["card"]


def test_a_redis_that_is_out_of_connections(catalog, cache):
    with ExitStack() as stack:
        opened = [
            stack.enter_context(redis.Redis.from_url(cache.url(), client_name="mailer")) for _ in range(5)
        ]
        assert all(each.ping() for each in opened)
        opened[0].config_set("maxclients", 5)
        assert "max number of clients" in blamed(rank(catalog))
        opened[0].config_set("maxclients", 6)
        found = rank(catalog)
        assert first(found) == ("store", "connections", False)
        assert "user default (mailer from 127.0.0.1)" in found["summary"]


def test_a_redis_that_cannot_reach_its_primary(catalog, cache):
    cache.ask("REPLICAOF", "127.0.0.1", str(free_port()))
    assert first(rank(catalog))[:2] == ("store", "replication")
