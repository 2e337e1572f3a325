"""The one way to make a request: no redirects, one deadline for all of it, and a bounded body."""

import ipaddress
import json as jsonlib
import logging
import os
import socket
import ssl
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal

import httpx
from pydantic import AfterValidator, BeforeValidator, Field

from integrations.errors import IntegrationError
from integrations.excerpts import decode, one_line

MAX_BODY = 1024 * 1024

# httpx logs every URL at INFO, and a webhook's URL is its secret.
logging.getLogger("httpx").setLevel(logging.WARNING)


class NotSent(IntegrationError):
    """The request never left, so it had no effect."""


class NoAnswer(IntegrationError):
    """The request was sent and no whole answer came. It may have had its effect."""


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]  # names in any case
    body: bytes
    cut: bool  # the body went on beyond `max_body`
    encoding: str = "utf-8"  # as httpx reads it from Content-Type

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def retryable(self) -> bool:
        """Whether the same request may well work a moment later."""
        return self.status in (408, 429, 500, 502, 503, 504)

    @property
    def text(self) -> str:
        return decode(self.body, self.encoding)

    @property
    def brief(self) -> str:
        """Such as `HTTP 503: {"status": "down"}`."""
        if 300 <= self.status < 400:
            return f"HTTP {self.status}: a redirect, which is never followed; use the final URL"
        text = one_line(self.text)
        return f"HTTP {self.status}: {text}" if text else f"HTTP {self.status}"

    def json(self) -> Any:
        """The body as JSON, or None if it is anything else."""
        try:
            return jsonlib.loads(self.body)
        except (ValueError, RecursionError):
            return None


def valid_url(url: str) -> str:
    with suppress(httpx.InvalidURL, ValueError):
        parts = httpx.URL(url)
        plain_host = parts.host and "%" not in parts.host  # httpx escapes a stray space or bracket
        if parts.scheme in ("http", "https") and plain_host and 0 <= (parts.port or 0) < 2**16:
            return url
    raise ValueError("must be a full http:// or https:// address")


Url = Annotated[str, AfterValidator(valid_url)]
Method = Annotated[
    Literal["GET", "POST", "PUT", "PATCH", "DELETE"], BeforeValidator(lambda word: str(word).upper())
]
HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")]


def server_in(variable: str, example: str) -> str:
    """The address in an environment variable, without a final slash."""
    try:
        return valid_url(os.environ.get(variable, "").strip()).rstrip("/")
    except ValueError:
        raise IntegrationError(f"Set {variable} to the server's address, such as {example}.") from None


def origin(url: str) -> str:
    """Names a server without the user, path and query, any of which can be a secret."""
    parts = httpx.URL(url)
    return f"{parts.scheme}://{parts.netloc.decode()}"


def request(
    method: str,
    url: str,
    *,
    timeout_s: float,
    headers: Mapping[str, str] | None = None,
    params: Mapping[str, str | int | float] | None = None,
    json: Any = None,
    content: str | bytes | None = None,
    max_body: int = MAX_BODY,
    tls: ssl.SSLContext | None = None,
) -> Response:
    """Sends once, and returns the answer whatever its status. Raises NotSent or NoAnswer."""
    try:
        # Uncompressed, so that `max_body` bounds memory too.
        all_headers = httpx.Headers({"User-Agent": "seconder", "Accept-Encoding": "identity"})
        all_headers.update(headers)
        target = httpx.URL(valid_url(url))
        target = target.copy_merge_params(params) if params else target
        outgoing = httpx.Request(method, target, headers=all_headers, json=json, content=content)
    except (ValueError, httpx.InvalidURL):
        raise NotSent(
            "The request cannot be sent: it needs a full http:// or https:// address of ordinary length, "
            "headers in ASCII and a valid body."
        ) from None
    exchange = _Exchange(outgoing, timeout_s, max_body, tls or _shared_tls())
    # httpx times each read, not the whole, and cannot time a name look-up. So a thread does the waiting.
    threading.Thread(target=exchange.run, daemon=True).start()
    try:
        error = exchange.answer.exception(timeout_s)
    except TimeoutError as late:
        error = late
    finally:
        exchange.abandon()
    if error is None:
        return exchange.answer.result()
    raise _explain(error, origin(url), timeout_s, sent=exchange.sent) from None


@cache
def _shared_tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return address.is_loopback or address.is_unspecified
    return host.rstrip(".").rpartition(".")[2] == "localhost"


class _Exchange:
    """One request on a connection of its own. Once abandoned, it is hung up on, or never sent."""

    def __init__(self, outgoing: httpx.Request, timeout_s: float, max_body: int, tls: ssl.SSLContext) -> None:
        self.answer: Future[Response] = Future()
        self.sent = False
        self._outgoing, self._timeout_s, self._max_body, self._tls = outgoing, timeout_s, max_body, tls
        self._lock = threading.Lock()
        self._abandoned = False
        self._socket: socket.socket | None = None

    def run(self) -> None:
        try:
            self.answer.set_result(self._send())
        except Exception as error:
            self.answer.set_exception(error)

    def abandon(self) -> None:
        with self._lock:
            self._abandoned = True
            if self._socket:
                with self._socket, suppress(OSError):
                    self._socket.shutdown(socket.SHUT_RDWR)

    def _send(self) -> Response:
        self._outgoing.extensions["trace"] = self._trace
        use_proxy = not _is_loopback(self._outgoing.url.host)
        with httpx.Client(verify=self._tls, trust_env=use_proxy, timeout=self._timeout_s) as client:
            reply = client.send(self._outgoing, stream=True)
            body = bytearray()
            for chunk in reply.iter_raw():
                body += chunk
                if len(body) > self._max_body:
                    break
        cut = len(body) > self._max_body
        return Response(
            reply.status_code, reply.headers, bytes(body[: self._max_body]), cut, str(reply.encoding)
        )

    def _trace(self, event: str, info: dict[str, Any]) -> None:
        with self._lock:
            if event.endswith("connect_tcp.complete") and not self._abandoned:
                # A copy, because TLS takes the original over.
                self._socket = info["return_value"].get_extra_info("socket").dup()
            elif event.endswith("send_request_headers.started"):
                if self._abandoned:
                    raise TimeoutError
                self.sent = info["request"].method != b"CONNECT"


def _explain(error: BaseException, server: str, timeout_s: float, *, sent: bool) -> IntegrationError:
    """In our own words, because a library's may quote a header or a URL."""
    if isinstance(error, httpx.LocalProtocolError):
        return NotSent(f"The request to {server} cannot be sent: a header holds a line break or stray space.")
    late = isinstance(error, TimeoutError | httpx.TimeoutException)
    if sent:
        what = f"did not answer within {timeout_s:g} s" if late else "hung up or did not answer in HTTP"
        return NoAnswer(f"{server} {what}.", retryable=True)
    if late:
        return NotSent(f"Could not connect to {server} within {timeout_s:g} s.", retryable=True)
    cause: BaseException | None = error
    while cause and not isinstance(cause, OSError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        return NotSent(f"The certificate of {server} is not trusted: {cause.verify_message}.")
    if isinstance(cause, ssl.SSLError):
        return NotSent(f"Could not agree on TLS with {server}. Does it speak https?")
    reason = getattr(cause, "strerror", None) or "the proxy refused, or its setting is wrong"
    return NotSent(f"Could not connect to {server}: {reason}.", retryable=True)
