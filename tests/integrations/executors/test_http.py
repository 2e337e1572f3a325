import pytest

from integrations.actions import Restart
from integrations.errors import IntegrationError
from integrations.executors.service_actions import check, execute
from tests.support.http import HANG_UP, SILENCE, Reply
from tests.support.programs import free_port


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (Reply(202), "done"),
        (Reply(503), "failed"),
        (Reply(502), "unknown"),
        (Reply(504), "unknown"),
        (Reply(307, headers={"Location": "/restart"}), "failed"),
        (HANG_UP, "unknown"),
        (SILENCE, "unknown"),
    ],
)
def test_it_is_sent_once_whatever_the_answer(server, reply, status):
    restart = Restart(http=server.on("/restart", reply), timeout_s=0.5 if reply is SILENCE else 30)
    assert execute(restart).status == status
    assert [request.method for request in server.requests] == ["POST"]


def test_no_connection_is_a_plain_failure():
    outcome = execute(Restart(http=f"http://127.0.0.1:{free_port()}/"))
    assert outcome.status == "failed"
    assert outcome.summary.startswith("Nothing was restarted. Could not connect")


def test_what_was_shown_is_sent_and_an_echoed_secret_is_hidden(server, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    url = server.on("/", lambda request: Reply(body=request.headers["Authorization"]))
    restart = Restart(
        http={"url": url, "headers": {"Authorization": "Bearer ${TOKEN}"}, "json": {"app": "é"}}
    )
    assert execute(restart).output == "Bearer ${TOKEN}"
    (seen,) = server.requests
    assert (seen.headers["Authorization"], seen.headers["Content-Type"]) == (
        "Bearer hunter2",
        "application/json",
    )
    assert restart.describe().endswith(f"Body: {seen.body.decode()}")


def test_a_long_answer_is_marked_as_cut(server):
    outcome = execute(Restart(http=server.on("/", Reply(body="x" * 100_000))))
    assert outcome.output == "x" * 8192 + "\n[the rest is left out]"


def test_check_needs_the_variables_and_calls_nothing(server, monkeypatch):
    restart = Restart(http={"url": server.url, "headers": {"X-Key": "${RESTART_KEY}"}})
    with pytest.raises(IntegrationError, match="Set RESTART_KEY"):
        check(restart)
    monkeypatch.setenv("RESTART_KEY", "key")
    assert "not called" in check(restart)
    assert server.requests == []
