"""Talks to the server at AGENT_MCP_URL, over streamable HTTP.

It is built on `integrations.http`, which sends a request once and knows whether it left. So only a failed
`tools/call` can raise NoAnswer, which means that the tool may have had its effect.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.conf import settings

from agent.protocols import jsonrpc
from agent.protocols.jsonrpc import Json
from agent.protocols.mcp import protocol
from agent.protocols.mcp.protocol import ENVELOPE_VERSION, HANDSHAKE_VERSIONS, VERSION_HEADER
from core.text import storable
from core.web.bodies import too_deep
from integrations import http, variables
from integrations.errors import IntegrationError
from integrations.excerpts import one_line
from integrations.executors.tool_calls import OutOfTime, spelt
from masking import map_text

OPENING_S = 10  # for the handshake and the list of tools together
CLOSING_S = 1
MAX_ANSWER = 4_000_000
MAX_PAGES = 20
# With these, a server says that it did not start on the request.
NOT_STARTED = (
    *(jsonrpc.PARSE_ERROR, jsonrpc.INVALID_REQUEST, jsonrpc.METHOD_NOT_FOUND, jsonrpc.INVALID_PARAMS),
    *(protocol.HEADER_MISMATCH, protocol.UNSUPPORTED_VERSION),
)


class Declined(IntegrationError):
    """The server understood that it was asked something, and would not do it."""


def _credentials() -> dict[str, str]:
    return {"Authorization": "Bearer ${AGENT_MCP_TOKEN}"} if os.environ.get("AGENT_MCP_TOKEN") else {}


def _messages(response: http.Response) -> Iterator[Any]:
    if not response.headers.get("Content-Type", "").lower().startswith("text/event-stream"):
        yield response.json()
        return
    for event in re.sub(rb"\r\n?", b"\n", response.body).split(b"\n\n"):
        data = [line.removeprefix(b"data:") for line in event.split(b"\n") if line.startswith(b"data:")]
        yield http.Response(response.status, {}, b"\n".join(data), cut=False).json()


def _mirrored(schema: Any, value: Any) -> dict[str, str]:
    """The arguments that a tool's schema wants repeated in headers."""
    if not isinstance(schema, dict) or value is None:
        return {}
    if header := schema.get("x-mcp-header"):
        return {f"Mcp-Param-{header}": protocol.to_header(spelt(value))}
    parts = schema.get("properties", {}) if isinstance(value, dict) else {}
    return {key: text for name in parts for key, text in _mirrored(parts[name], value.get(name)).items()}


class Session:
    def __init__(self, timeout_s: float, headers: dict[str, str]) -> None:
        if not settings.AGENT_MCP_URL:
            raise IntegrationError("No MCP server is set. Set AGENT_MCP_URL, and restart Seconder.")
        self.server = f"The MCP server at {http.origin(settings.AGENT_MCP_URL)}"
        self.tools: dict[str, Json] = {}
        self._started, self._timeout_s = time.monotonic(), timeout_s
        self._headers = {"Accept": "application/json, text/event-stream", **headers}
        self._headers |= variables.fill(_credentials())
        self._requests = 0

    def open(self) -> None:
        try:
            self._shake_hands()
            self._list()
        except (
            http.NoAnswer
        ) as error:  # no tool has been called; and waiting as long again would stall a turn
            raise IntegrationError(f"No tool was called. {error}", retryable=error.retryable) from None

    def close(self) -> None:
        if "Mcp-Session-Id" in self._headers:
            with suppress(IntegrationError):
                http.request("DELETE", settings.AGENT_MCP_URL, timeout_s=CLOSING_S, headers=self._headers)

    def call(self, name: str, arguments: Json, schema: Json) -> Json:
        routing = {"Mcp-Name": protocol.to_header(name), **_mirrored(schema, arguments)}
        result = self._ask("tools/call", {"name": name, "arguments": arguments}, routing)
        if result.get("resultType", "complete") != "complete":
            raise http.NoAnswer(f"{self.server} wants more input for {name}, which Seconder cannot give.")
        return result

    def _shake_hands(self) -> None:
        hello = {
            "protocolVersion": HANDSHAKE_VERSIONS[0],
            "capabilities": {},
            "clientInfo": jsonrpc.identity(),
        }
        try:
            agreed = self._ask("initialize", hello).get("protocolVersion")
        except Declined:  # it may speak only the revision that has no handshake
            self._headers[VERSION_HEADER] = ENVELOPE_VERSION
            return
        if agreed not in HANDSHAKE_VERSIONS:
            raise IntegrationError(f"{self.server} speaks no version from {HANDSHAKE_VERSIONS[-1]} on.")
        self._headers[VERSION_HEADER] = agreed
        self._post({"method": "notifications/initialized"}, {})

    def _list(self) -> None:
        cursor: Json = {}
        for _ in range(MAX_PAGES):
            page = self._ask("tools/list", cursor)
            tools = page.get("tools")
            if not isinstance(tools, list):
                raise IntegrationError(f"{self.server} gave no list of tools.")
            self.tools |= {str(tool.get("name")): tool for tool in tools if isinstance(tool, dict)}
            if not page.get("nextCursor"):
                return
            cursor = {"cursor": page["nextCursor"]}
        raise IntegrationError(f"{self.server} lists its tools on more than {MAX_PAGES} pages.")

    def _post(self, message: Json, headers: dict[str, str]) -> http.Response:
        limit_s = self._timeout_s if message["method"] == "tools/call" else min(self._timeout_s, OPENING_S)
        deadline = self._started + limit_s
        late = f"{self.server} did not answer within {limit_s:g} s."
        if (left_s := deadline - time.monotonic()) <= 0:
            raise IntegrationError(late)
        try:
            return http.request(
                "POST",
                settings.AGENT_MCP_URL,
                timeout_s=left_s,
                headers=self._headers | headers,
                json={"jsonrpc": "2.0", **message},
                max_body=MAX_ANSWER,
            )
        except http.NoAnswer as error:
            raise (OutOfTime(late) if time.monotonic() >= deadline else error) from None

    def _ask(self, method: str, params: Json, routing: dict[str, str] | None = None) -> Json:
        self._requests += 1
        headers = {}
        if self._headers.get(VERSION_HEADER) == ENVELOPE_VERSION:
            params = params | {
                "_meta": {protocol.VERSION_KEY: ENVELOPE_VERSION, protocol.CAPABILITIES_KEY: {}}
            }
            headers = {"Mcp-Method": method, **(routing or {})}
        response = self._post({"id": self._requests, "method": method, "params": params}, headers)
        if method == "initialize" and response.ok and "Mcp-Session-Id" in response.headers:
            self._headers["Mcp-Session-Id"] = response.headers["Mcp-Session-Id"]
        return self._result(response)

    def _reply(self, response: http.Response) -> Json:
        """A stream may first carry progress and logs. An error about the request as a whole has no id."""
        for message in _messages(response):
            is_reply = isinstance(message, dict) and "method" not in message and not too_deep(message)
            if is_reply and (message.get("id") == self._requests or "error" in message):
                return map_text(dict(storable(message)), lambda text: variables.hide(text, _credentials()))
        return {}

    def _result(self, response: http.Response) -> Json:
        if response.status in (401, 403):
            raise IntegrationError(f"{self.server} answered HTTP {response.status}. Check AGENT_MCP_TOKEN.")
        if response.cut:
            raise http.NoAnswer(f"{self.server} answered with more than {MAX_ANSWER:,} bytes.")
        reply = self._reply(response)
        if isinstance(result := reply.get("result"), dict):
            return result
        if isinstance(error := reply.get("error"), dict):
            said = f"{self.server} said: {one_line(str(error.get('message')))}"
            if error.get("code") in NOT_STARTED:
                raise Declined(said)
            raise http.NoAnswer(said, retryable=response.retryable)
        problem = (
            f"{self.server} answered HTTP {response.status}, with no result. Is AGENT_MCP_URL its MCP path?"
        )
        kind = IntegrationError if 300 <= response.status < 500 else http.NoAnswer
        raise kind(problem, retryable=response.retryable)


@contextmanager
def connect(timeout_s: float = OPENING_S, headers: dict[str, str] | None = None) -> Iterator[Session]:
    """A session of its own, with the server's tools as they are now. `timeout_s` is for all of it."""
    session = Session(timeout_s, headers or {})
    try:
        session.open()
        yield session
    finally:
        session.close()
