"""Tools that are defined in YAML alone, through the governor."""

import pytest

from tests.support import factories
from tests.support.http import SILENCE, Reply, Server
from tests.support.tools import read

ECHO = """
description: Repeats its input.
side_effect: read
command: [cat]
arguments:
  word: string
  json: {type: boolean, default: false}
  size: {type: integer, minimum: 1, maximum: 9, default: 5}
  share: {type: number, required: false}
  zone: {enum: [eu, us], default: eu}
  port: {type: integer, enum: [80, 443], default: 80}
  code: {pattern: "^[0-9]+$", maxLength: 3, default: 010}
  tags: {type: array, items: integer, default: [1]}
"""
DEFAULTS = {"json": False, "size": 5, "share": None, "zone": "eu", "port": 80, "code": "010", "tags": [1]}


def test_arguments_have_types_and_defaults(tool_folder, engineer):
    tool_folder.load({"echo.tool.yaml": ECHO})
    assert read(engineer, "echo", word="hi").result == {"word": "hi", **DEFAULTS}
    given = {"word": "hi", "json": True, "port": 443, "share": 0.5}
    assert read(engineer, "echo", **given).result == DEFAULTS | given
    for bad in (
        {"size": 10},
        {"zone": "asia"},
        {"code": "1234"},
        {"code": "a"},
        {"tags": ["a"]},
        {"share": "nan"},
    ):
        assert read(engineer, "echo", word="hi", **bad).code == "schema_invalid", bad


def test_a_value_that_would_be_an_option_is_refused_before_anything_runs(tool_folder, engineer):
    definition = {"description": "Says.", "side_effect": "read", "command": ["echo", "{word}"]}
    tool_folder.load({"say.tool.yaml": definition | {"arguments": {"word": "string"}}})
    refused = read(engineer, "say", word="--version")
    assert (refused.code, refused.started_at) == ("schema_invalid", None)
    assert "cannot start with `-`" in refused.error


@pytest.fixture
def server(tool_folder):
    with Server() as server:
        definition = {"description": "A queue.", "side_effect": "read", "arguments": {"name": "string"}}
        server.load = lambda **more: tool_folder.load(
            {"queue.tool.yaml": definition | {"http": server.url + "/queues/{name}"} | more}
        )
        yield server


def test_http_forwards_who_is_calling(server, db):
    assert server.load()["queue"].manifest.egress == "internal"
    server.on("/queues/mail", Reply(json={"depth": 3}))
    person = factories.user("sam", "engineer", "approver", teams=["shop"])
    assert read(person, "queue", name="mail").result == {"depth": 3}
    [request] = server.requests
    said = [request.headers[f"X-Seconder-{name}"] for name in ("User", "Roles", "Teams")]
    assert (request.method, said) == ("GET", ["sam", "engineer,approver", "shop"])


@pytest.mark.parametrize(
    ("reply", "code", "tries"),
    [
        (Reply(503), "source_failed", 3),
        (Reply(404), "tool_error", 1),
        (Reply(json={"error": "No."}), "tool_error", 1),
    ],
)
def test_only_a_passing_http_failure_is_retried(server, engineer, reply, code, tries):
    server.load()
    server.on("*", reply)
    assert (read(engineer, "queue", name="mail").code, len(server.requests)) == (code, tries)


def test_a_transport_stops_itself_at_the_time_limit(server, engineer):
    server.load(timeout_s=0.2)
    server.on("*", SILENCE)
    call = read(engineer, "queue", name="mail")
    assert (call.code, call.attempts) == ("timeout", 1)
    assert "timeout_s" in call.error
