"""A real web process and its connections."""

import asyncio
import os
import threading

import httpx
import pytest
from django.db import connection, transaction

from core import pool
from core.jobs import periodic
from core.models import Notice
from tests.support.postgres import Postgres
from tests.support.programs import eventually
from tests.support.stack import Stack

pytestmark = pytest.mark.system
BURST = 500


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def site(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("connections")
    if request.param == "sqlite":
        with Stack(folder) as stack:
            stack.skip_first_migration()
            yield stack.start()
        return
    pytest.importorskip("psycopg_pool")
    with Postgres() as server, Stack(folder, DATABASE_URL=server.database()) as stack:
        stack.server = server
        yield stack.start()


async def burst(site, *, hang_up=False):
    """The status of each request. Every other one writes."""
    token = site.api("admin").headers["Authorization"]

    async def send(number):
        reader, writer = await asyncio.open_connection("127.0.0.1", site.port)
        line = "POST /api/v1/conversations/" if number % 2 else "GET /api/v1/incidents/"
        writer.write(f"{line} HTTP/1.1\r\nHost: localhost\r\nAuthorization: {token}\r\n\r\n".encode())
        try:
            return await asyncio.sleep(number / 100) if hang_up else int((await reader.readline()).split()[1])
        finally:
            writer.close()

    async with asyncio.timeout(240):
        return await asyncio.gather(*map(send, range(BURST // 5 if hang_up else BURST)))


def test_a_burst_is_served_even_after_clients_that_hung_up(site):
    asyncio.run(burst(site, hang_up=True))
    assert set(asyncio.run(burst(site))) == {200, 201}
    assert "too many clients" not in site.output
    assert "Traceback" not in site.output


@pytest.mark.parametrize("site", ["postgresql"], indirect=True)
def test_requests_get_503_while_the_server_is_away_and_then_work(site):
    site.api("admin")
    site.server.stop()
    try:
        # Less patient than the pool, which must not keep a request waiting for a server that is away.
        assert site.api("admin").get("incidents/", timeout=pool.WAIT_S - 10).status_code == 503
    finally:
        site.server.start()
    eventually(lambda: httpx.get(f"{site.url}/readyz", trust_env=False, timeout=60).is_success, "readiness")
    assert {site.api("admin").get("incidents/").status_code for _ in range(2 * pool.MAX_SIZE)} == {200}


def test_a_fork_waits_for_a_chores_write_and_the_child_can_write(transactional_db):
    writing = threading.Event()

    def write():
        with transaction.atomic():
            Notice.objects.create(topic="parent")
            writing.set()
            eventually(lambda: periodic._paused == periodic._running, "the fork to wait")

    periodic.repeat(write, every_s=10**6)
    writing.wait(60)
    connection.close()
    if not (child := os.fork()):
        try:
            Notice.objects.create(topic="child")
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    assert list(Notice.objects.order_by("id").values_list("topic", flat=True)) == ["parent", "child"]
