import pytest
from pydantic import ValidationError

from integrations.health import Health, HealthCheck, await_healthy, probe
from tests.support.http import SILENCE, Reply


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (Reply(204), "operational"),
        (Reply(body="down"), "operational"),
        (Reply(json={"status": "UP"}), "operational"),
        (Reply(json={"status": {"db": "down"}}), "operational"),
        (Reply(json={"status": "warn"}), "degraded"),
        (Reply(json={"status": "Degraded"}), "degraded"),
        (Reply(json={"status": "DOWN"}), "down"),
        (Reply(json={"status": "fail"}), "down"),
        (Reply(503, json={"status": "ok"}), "down"),
        (Reply(302, headers={"Location": "/login"}), "down"),
        (SILENCE, "down"),
    ],
)
def test_the_answer_gives_the_status(server, reply, status):
    check = HealthCheck(url=server.on("/healthz", reply), timeout_s=0.2 if reply is SILENCE else 30)
    assert probe(check).status == status


def test_the_detail_is_one_short_printable_line(server):
    health = probe(HealthCheck(url=server.on("/", Reply(503, "no\n\0\x1b disk " + "x" * 9000))))
    assert health.detail == "HTTP 503: " + "no \ufffd\ufffd disk ".ljust(199, "x") + "…"


@pytest.mark.parametrize(
    ("command", "health"),
    [
        (["echo", "PONG"], Health("operational", "The check exited with status 0: PONG")),
        (["false"], Health("down", "The check exited with status 1")),
    ],
)
def test_a_command_gives_the_status(command, health):
    assert probe(HealthCheck(command=command)) == health


def test_a_hung_or_missing_command_is_down():
    assert "out of time" in probe(HealthCheck(command=["sleep", 600], timeout_s=0.1)).detail
    assert probe(HealthCheck(command=["no-such-program"])).status == "down"


def test_waiting_ends_at_the_first_operational_answer(server):
    check = HealthCheck(url=server.on("/", Reply(503), Reply(json={"status": "warn"}), Reply(), Reply(503)))
    assert await_healthy(check, 30).status == "operational"
    assert len(server.requests) == 3


def test_waiting_gives_up_with_the_last_answer(server):
    assert await_healthy(HealthCheck(url=server.on("/", Reply(503))), 0) == Health("down", "HTTP 503")


@pytest.mark.parametrize("data", ["http://localhost/", {"command": ["./ping", 1], "timeout_s": 9}])
def test_a_check_survives_storage(data, tmp_path):
    check = HealthCheck.model_validate(data, context={"base": tmp_path})
    assert HealthCheck.model_validate(check.model_dump(mode="json", exclude_defaults=True)) == check


@pytest.mark.parametrize("data", [{}, {"url": "http://localhost/", "command": ["true"]}])
def test_a_check_has_exactly_one_way(data):
    with pytest.raises(ValidationError, match="exactly one"):
        HealthCheck.model_validate(data)
