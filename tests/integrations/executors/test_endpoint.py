import pytest
from pydantic import ValidationError

from integrations.errors import IntegrationError
from integrations.executors import tool_calls
from integrations.executors.endpoint import Endpoint
from integrations.executors.tool_calls import Identity, OutOfTime
from integrations.http import NoAnswer
from tests.support.http import HANG_UP, Reply, Server

SAM = Identity("sam", ["engineer"], ["café, bar"])


@pytest.fixture
def server():
    with Server() as server:
        server.on("*", Reply(body="fine"))
        yield server


def call(server, path="/", method="get", headers=None, **arguments):
    return Endpoint(url=server.url + path, method=method, headers=headers or {}).call(arguments, SAM, 60)


def test_values_stay_values_in_the_path_and_the_query(server):
    given = {"name": "a/b?c#d", "q": "x&admin=1", "none": None, "tags": ["é"], "all": True}
    assert call(server, "/queues/{name}?find={q}&empty={none}", **given) == {"output": "fine"}
    [request] = server.requests
    assert request.path == "/queues/a%2Fb%3Fc%23d"
    assert request.query == {"find": "x&admin=1", "tags": "é", "all": "true"}


def test_other_methods_send_the_rest_as_json(server):
    call(server, "/{name}", "post", name="mail", keep=2, none=None)
    [request] = server.requests
    assert (request.path, request.json, request.headers["Content-Type"]) == (
        "/mail",
        {"keep": 2},
        "application/json",
    )


@pytest.mark.parametrize(
    "name", ["..", ".", "", "../admin", "%2e%2e", "%252e%252e", "..;x", "a\\..\\b", None]
)
def test_a_value_cannot_leave_its_place_in_the_path(server, name):
    with pytest.raises(ValueError, match="name: part of a path"):
        call(server, "/queues/{name}/depth", name=name)
    assert server.requests == []


def test_a_redirect_is_not_followed(server):
    server.on("/", Reply(302, headers={"Location": server.url + "/elsewhere"}))
    with pytest.raises(IntegrationError, match="never followed"):
        call(server)
    assert len(server.requests) == 1


def test_the_callers_identity_cannot_be_set_in_the_file(server):
    call(server, headers={"X-Seconder-User": "root"})
    assert server.requests[0].headers.get_all("X-Seconder-User") == ["sam"]
    assert server.requests[0].headers["X-Seconder-Teams"] == "caf%C3%A9%2C%20bar"


def test_a_variable_is_sent_and_never_shown(server, monkeypatch):
    endpoint = Endpoint(url=server.url, method="POST", headers={"X-Key": "${QUEUE_KEY}"})
    with pytest.raises(IntegrationError, match="Set QUEUE_KEY"):
        endpoint.check()
    monkeypatch.setenv("QUEUE_KEY", "plainwords")
    assert "was not called" in endpoint.check()
    assert endpoint.describe({"a": 1}) == f'POST {server.url}\nHeaders: X-Key\nBody: {{"a": 1}}'
    server.on("*", lambda request: Reply(403, f"{request.headers['X-Key']} is wrong"))
    with pytest.raises(IntegrationError, match=r"HTTP 403\. \$\{QUEUE_KEY\} is wrong"):
        endpoint.call({}, SAM, 60)
    assert len(server.requests) == 1


def test_a_long_answer_is_marked_as_cut(server, monkeypatch):
    monkeypatch.setattr(tool_calls, "MAX_ANSWER", 3)
    assert call(server) == {"output": "fin", "truncated": True}


def test_a_hang_up_is_no_time_out(server):
    server.on("*", HANG_UP)
    with pytest.raises(NoAnswer) as raised:
        call(server)
    assert not isinstance(raised.value, OutOfTime)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"url": "http://{host}/"}, "not in the host"),
        ({"url": "http://sam:pw@queues.invalid/"}, "a secret belongs in `headers`"),
        ({"url": "queues.invalid/x"}, "full http"),
        ({"url": "http://queues.invalid/", "headers": {"X-Name": "{name}"}}, "cannot stand in a header"),
    ],
)
def test_a_definition_that_would_let_a_value_steer_is_refused(fields, said):
    with pytest.raises(ValidationError, match=said):
        Endpoint(method="GET", **fields)


@pytest.mark.parametrize(("status", "may_have_run"), [(500, False), (502, True), (503, False), (504, True)])
def test_a_gateway_that_got_no_answer_is_no_answer(server, status, may_have_run):
    server.on("*", Reply(status))
    with pytest.raises(IntegrationError, match=f"HTTP {status}") as raised:
        call(server, method="post")
    assert (isinstance(raised.value, NoAnswer), raised.value.retryable) == (may_have_run, True)
