"""Talks to the server at AGENT_MCP_URL, through the `mcp` package. Import this module only to connect.

Only a failed `tools/call` can raise NoAnswer, which means that the tool may have had its effect.
"""

import asyncio
import json
import logging
import os
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any, TypeVar

import httpx2
from anyio.from_thread import start_blocking_portal
from django.conf import settings
from mcp import ClientSession, MCPError, types
from mcp.client.streamable_http import streamable_http_client
from mcp.types.methods import validate_server_result
from pydantic import ValidationError

from agent.protocols import jsonrpc
from agent.protocols.jsonrpc import Json
from core.text import storable
from core.web.bodies import too_deep
from integrations import http, variables
from integrations.errors import IntegrationError
from integrations.excerpts import one_line
from integrations.executors.tool_calls import OutOfTime
from masking import map_text

OPENING_S = 10  # for the handshake and the list of tools together
CLOSING_S = 1
MAX_ANSWER = 4_000_000
MAX_PAGES = 20
# With these, a server says that it did not start on the request.
DECLINED = (
    types.METHOD_NOT_FOUND,
    types.INVALID_PARAMS,
    types.HEADER_MISMATCH,
    types.UNSUPPORTED_PROTOCOL_VERSION,
)
# With these too, but the library also uses them for an answer that it cannot read.
MALFORMED = (types.PARSE_ERROR, types.INVALID_REQUEST)

# The library's logs quote the server's answers, which may hold the token.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).setLevel(logging.CRITICAL)

T = TypeVar("T")


class Declined(IntegrationError):
    """The server understood the request, and did not start on it."""


def _credentials() -> dict[str, str]:
    return {"Authorization": "Bearer ${AGENT_MCP_TOKEN}"} if os.environ.get("AGENT_MCP_TOKEN") else {}


def _hide_token(text: str) -> str:
    return variables.hide(text, _credentials())


class _Transport(httpx2.AsyncBaseTransport):
    """The library's own follows redirects, reads answers of any size, and cannot tell NotSent from NoAnswer.

    It blocks the event loop, which serves only this session.
    """

    def __init__(self, headers: dict[str, str]) -> None:
        self.headers = headers
        self.deadline = 0.0
        self.last: http.Response | IntegrationError | None = None  # the answer to the latest message

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        left_s = self.deadline - time.monotonic()
        if request.method == "DELETE":
            with suppress(IntegrationError):
                self._send(request, CLOSING_S)
        # Not sent: a GET, which opens or resumes a stream, and our reply to a request of the server's.
        elif request.method == "POST" and "method" in json.loads(request.content) and left_s > 0:
            try:
                self.last = answer = self._send(request, left_s)
            except IntegrationError as error:
                self.last = error
            else:
                kept = {k: v for k, v in answer.headers.items() if k in ("content-type", "mcp-session-id")}
                if not answer.cut and (answer.ok or answer.status >= 400):
                    return httpx2.Response(answer.status, headers=kept, content=answer.body)
        return httpx2.Response(405)

    def _send(self, request: httpx2.Request, timeout_s: float) -> http.Response:
        headers = {k: v for k, v in request.headers.items() if k not in ("accept-encoding", "user-agent")}
        return http.request(
            request.method,
            settings.AGENT_MCP_URL,
            timeout_s=timeout_s,
            headers=headers | self.headers,
            content=request.content,
            max_body=MAX_ANSWER,
        )


class Session:
    def __init__(self, stack: ExitStack, timeout_s: float, headers: dict[str, str]) -> None:
        self.server = f"The MCP server at {http.origin(settings.AGENT_MCP_URL)}"
        self.tools: dict[str, Json] = {}
        self._started, self._timeout_s = time.monotonic(), timeout_s
        self._transport = _Transport(headers | variables.fill(_credentials()))
        self._portal = stack.enter_context(start_blocking_portal())
        web = httpx2.AsyncClient(transport=self._transport)
        streams = streamable_http_client(settings.AGENT_MCP_URL, http_client=web, max_sse_event_size=None)
        session = ClientSession(
            *stack.enter_context(self._portal.wrap_async_context_manager(streams)),
            client_info=types.Implementation(**jsonrpc.identity()),
            middleware=[self._receive],
            validate_tool_results=False,  # the server's patterns could take any time to match
        )
        self._session = stack.enter_context(self._portal.wrap_async_context_manager(session))

    def open(self) -> None:
        limit_s, cursor = min(self._timeout_s, OPENING_S), None
        try:
            self._ask(self._session.initialize(), limit_s)
        except Declined:  # it may speak only the revision that has no handshake
            self._ask(self._session.discover(), limit_s)
        for _ in range(MAX_PAGES):
            params = types.PaginatedRequestParams(cursor=cursor)
            if not (cursor := self._ask(self._session.list_tools(params=params), limit_s).next_cursor):
                return
        raise IntegrationError(f"{self.server} lists its tools on more than {MAX_PAGES} pages.")

    def call(self, name: str, arguments: Json) -> Json:
        result = self._ask(self._session.call_tool(name, arguments), self._timeout_s)
        return result.model_dump(mode="json", by_alias=True)

    async def _receive(self, message: Any, send: Callable[[Any], Awaitable[Json]]) -> Json:
        """Sees each result before the library's models do. They drop unknown keys, which a pin covers."""
        sent = await send(message)
        if too_deep(sent):
            raise http.NoAnswer(f"{self.server} sent an answer that is nested too deeply.")
        result: Json = map_text(storable(sent or {}), _hide_token)
        if result.get("resultType", "complete") != "complete":
            raise http.NoAnswer(f"{self.server} wants more input, which Seconder cannot give.")
        if message.method == "tools/list":
            if not isinstance(result.get("tools"), list):
                raise IntegrationError(f"{self.server} gave no list of tools.")
            self.tools |= {str(tool.get("name")): tool for tool in result["tools"] if isinstance(tool, dict)}
            # The library would refuse the whole list for one tool that breaks the specification.
            result["tools"] = [tool for tool in result["tools"] if self._is_valid(result | {"tools": [tool]})]
        return result

    def _is_valid(self, page: Json) -> bool:
        try:
            validate_server_result("tools/list", str(self._session.protocol_version), page)
        except ValidationError:
            return False
        return True

    def _ask(self, request: Awaitable[T], limit_s: float) -> T:
        self._transport.deadline, self._transport.last = self._started + limit_s, None
        try:
            return self._portal.call(asyncio.wait_for, request, self._transport.deadline - time.monotonic())
        except (MCPError, TimeoutError, ValidationError, RuntimeError) as error:
            raise self._explain(error, limit_s) from None

    def _explain(self, error: Exception, limit_s: float) -> IntegrationError:
        answer, late = self._transport.last, f"{self.server} did not answer within {limit_s:g} s."
        if answer is None or isinstance(answer, http.NotSent):
            return answer or IntegrationError(late)
        if time.monotonic() >= self._transport.deadline:
            return OutOfTime(late)
        if isinstance(answer, IntegrationError):
            return answer
        if answer.status in (401, 403):
            return IntegrationError(f"{self.server} answered HTTP {answer.status}. Check AGENT_MCP_TOKEN.")
        if answer.cut:
            return http.NoAnswer(f"{self.server} answered with more than {MAX_ANSWER:,} bytes.")
        is_rpc_error = isinstance(body := answer.json(), dict) and isinstance(body.get("error"), dict)
        if isinstance(error, MCPError) and (is_rpc_error or (answer.ok and error.code not in MALFORMED)):
            said = f"{self.server} said: {one_line(_hide_token(error.message))}"
            kind = Declined if error.code in DECLINED + MALFORMED else http.NoAnswer
            return kind(said, retryable=answer.retryable)
        cure = "Is AGENT_MCP_URL its MCP path, and does it speak a current version?"
        problem = f"{self.server} answered HTTP {answer.status}, with no valid result. {cure}"
        failure = IntegrationError if 300 <= answer.status < 500 else http.NoAnswer
        return failure(problem, retryable=answer.retryable)


@contextmanager
def connect(timeout_s: float = OPENING_S, headers: dict[str, str] | None = None) -> Iterator[Session]:
    """A session of its own, with the server's tools as they are now. `timeout_s` is for all of it."""
    if not settings.AGENT_MCP_URL:
        raise IntegrationError("No MCP server is set. Set AGENT_MCP_URL, and restart Seconder.")
    # `closing` keeps an exception from the library's task groups, which would wrap it in an ExceptionGroup.
    with closing(ExitStack()) as stack:
        session = Session(stack, timeout_s, headers or {})
        try:
            session.open()
        except http.NoAnswer as error:
            raise IntegrationError(f"No tool was called. {error}", retryable=error.retryable) from None
        yield session
