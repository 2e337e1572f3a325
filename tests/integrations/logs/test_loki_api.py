import time

import pytest

from integrations.errors import IntegrationError
from integrations.logs import LogSource, check, loki_api, search
from tests.integrations.logs.loki_server import PATH
from tests.support.http import HANG_UP, Reply

SOURCE = LogSource(loki='{app="shop"}')


def answer(**more):
    values = [[str(time.time_ns() - 10**9), "hello", {"structuredMetadata": {}}]]
    return Reply(
        json={"data": {"resultType": "streams", "result": [{"stream": {}, "values": values}]}, **more}
    )


def failure():
    with pytest.raises(IntegrationError) as caught:
        search(SOURCE)
    return caught.value


def test_sends_the_tenant_and_the_token(server, monkeypatch):
    monkeypatch.setenv("LOKI_TENANT", "shop")
    monkeypatch.setenv("LOKI_TOKEN", "t0ken\n")
    server.on(PATH, answer())
    check(SOURCE)
    headers = server.requests[0].headers
    assert (headers["X-Scope-OrgID"], headers["Authorization"]) == ("shop", "Bearer t0ken")


def test_the_address_may_hold_a_password_and_a_path(server, monkeypatch):
    monkeypatch.setenv("LOKI_URL", server.url.replace("//", "//al:p%40ss@") + "/logs/")
    server.on("/logs" + PATH, answer())
    assert "al:" not in check(SOURCE)
    assert server.requests[0].headers["Authorization"] == "Basic YWw6cEBzcw=="


def test_a_warning_is_passed_on(server):
    server.on(PATH, answer(warnings=["results are partial"]))
    assert "Loki warned: results are partial" in search(SOURCE).left_out


@pytest.mark.parametrize(
    ("reply", "message", "retryable"),
    [
        (Reply(400, "parse error at line 1"), "400: parse error", False),
        (Reply(401, "no org id"), "LOKI_TENANT", False),
        (Reply(404), "without /loki/api", False),
        (Reply(302, headers={"Location": "/login"}), "its own address", False),
        (Reply(429, "too many outstanding requests"), "429: too many", True),
        (Reply(502, "bad gateway for s3cret Basic YWw6czNjcmV0"), "502: bad gateway for … Basic …", True),
        (Reply(body="<html>"), "did not answer with log lines", False),
        (Reply(json={"data": {"resultType": "matrix", "result": []}}), "not a metric query", False),
        (Reply(body="x" * 2000), "over 1,000 bytes", False),
        (HANG_UP, "Loki could not be read", True),
    ],
)
def test_a_failure_is_explained_without_credentials(server, monkeypatch, reply, message, retryable):
    monkeypatch.setattr(loki_api, "MAX_REPLY_BYTES", 1000)
    monkeypatch.setenv("LOKI_URL", server.url.replace("//", "//al:s3cret@"))
    server.on(PATH, reply)
    error = failure()
    assert message in str(error)
    assert "s3cret" not in str(error)
    assert error.retryable is retryable


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("LOKI_URL", ""),
        ("LOKI_URL", "s3cret"),
        ("LOKI_URL", "{url}/s3cret@x"),
        ("LOKI_TOKEN", "s3cret\nX-Other: 1"),
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(server, monkeypatch, name, value):
    monkeypatch.setenv(name, value.format(url=server.url))
    message = str(failure())
    assert name in message
    assert "s3cret" not in message
    assert server.requests == []
