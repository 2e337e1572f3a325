"""PostgreSQL behind PgBouncer, and Redis over TLS, as hosting companies offer them."""

import kombu
import pytest
from redis import RedisError

from seconder import doctor, environment
from tests.support.postgres import PgBouncer
from tests.support.redis import TlsRedis
from tests.support.stack import Remote, Stack
from tests.support.target import RATIONALE, Target

pytestmark = [pytest.mark.system, pytest.mark.no_cover]


@pytest.fixture(scope="module")
def redis():
    with TlsRedis() as server:
        yield server


def test_a_restart_is_signed_audited_and_backed_up_through_both(postgres, redis, tmp_path):
    name, target = postgres.database().rpartition("/")[2], Target(tmp_path)
    with (
        PgBouncer(postgres) as bouncer,
        Stack(tmp_path, DATABASE_URL=bouncer.url(name), REDIS_URL=redis.url()) as stack,
    ):
        stack.start()
        stack.load_services({"name": target.name, **target.entry})
        stack.add_user("erin", "engineer")
        chat, admin = Remote(stack.api("erin")).send("Restart inventory"), stack.api("admin")
        url = f"proposals/{chat.until('waiting_approval')['tool_calls'][-1]['proposal']}/"
        admin.post(f"{url}approve/", json={"rationale": RATIONALE, "digest": admin.get(url).json()["digest"]})
        chat.until("idle")
        assert target.restarts == 1
        assert "action.succeeded" in admin.get("audit/export/jsonl/").text
        for command in (["audit", "verify"], ["backup", "backup.zip"]):
            finished = stack.run(*command)
            assert finished.returncode == 0, finished.stderr
        assert "Traceback" not in stack.output


@pytest.mark.parametrize("fault", ["authority", "name"])
def test_a_redis_with_the_wrong_certificate_is_refused(redis, settings, monkeypatch, fault):
    url = redis.url()
    monkeypatch.setenv(
        "X", url.partition("?")[0] if fault == "authority" else url.replace("127.0.0.1", "localhost")
    )
    settings.REDIS_URL = environment.redis_address("X")
    with (
        kombu.Connection(settings.REDIS_URL) as broker,
        pytest.raises(RedisError, match="verify failed"),
    ):
        broker.connect()
    assert "certificate verify failed" in doctor._checked("broker", doctor._redis).text
