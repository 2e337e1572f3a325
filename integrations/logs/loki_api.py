"""Loki's HTTP API: lines in a range of time, newest first."""

import json
import os
import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Literal, NamedTuple

import httpx
from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from integrations import http
from integrations.errors import IntegrationError
from integrations.excerpts import one_line
from integrations.logs import levels

TIMEOUT_SECONDS = 10
MAX_REPLY_BYTES = 32 * 1024 * 1024
LEVEL_LABELS = ("level", "severity_text", "severity", "detected_level")
# Loki returns each line's own metadata, such as a trace id, among its stream's labels, and not every Loki
# parts them when asked to. So a stream is known by the labels that say where a line was written.
_ORIGIN = re.compile(
    r"(?:^|_)(?:app|application|cluster|component|container|env|environment|filename|host|hostname|instance"
    r"|iostream|job|namespace|node|pid|pod|region|replica|server|service|shard|source|stream|task|unit|worker"
    r"|zone|log_file)(?:_name|_id|_uid|_path)?$"
)


class Row(NamedTuple):
    nanoseconds: int
    stream: str
    text: str
    level: str | None


# A value may carry metadata as a third item.
_Value = Annotated[
    tuple[Annotated[int, Field(ge=0, lt=2**63)], str],
    BeforeValidator(lambda value: value[:2] if isinstance(value, list) else value),
]


class _Stream(BaseModel):
    stream: dict[str, str]
    values: list[_Value]

    def rows(self) -> Iterator[Row]:
        name = repr(sorted(item for item in self.stream.items() if _ORIGIN.search(item[0])))
        level = next(filter(None, (levels.from_word(self.stream.get(key)) for key in LEVEL_LABELS)), None)
        return (Row(nanoseconds, name, text, level) for nanoseconds, text in self.values)


class _Data(BaseModel):
    kind: Literal["streams"] = Field(alias="resultType")
    result: list[_Stream]


class _Reply(BaseModel):
    data: _Data
    warnings: list[str] = []


class Loki:
    def __init__(self) -> None:
        url = _url()
        self.name = f"Loki at {http.origin(str(url))}"
        self.url = str(url.copy_with(userinfo=b"", path=url.path.rstrip("/") + "/loki/api/v1/query_range"))
        token = _setting("LOKI_TOKEN")
        basic = b64encode(f"{url.username}:{url.password}".encode()).decode() if url.userinfo else ""
        self.secrets = [secret for secret in (token, basic, url.password) if secret]
        headers = {
            "X-Scope-OrgID": _setting("LOKI_TENANT"),
            "Authorization": f"Bearer {token}" if token else basic and f"Basic {basic}",
        }
        self.headers = {name: value for name, value in headers.items() if value}
        self.warnings: list[str] = []

    def rows(self, query: str, start: int, end: int, limit: int) -> list[Row]:
        """`start` is included and `end` is not."""
        parameters: dict[str, str | int] = {
            "query": query,
            "start": start,
            "end": end,
            "limit": limit,
            "direction": "backward",
        }
        try:
            reply = _Reply.model_validate_json(self._get(parameters))
        except ValidationError:
            raise IntegrationError(
                f"{self.name} did not answer with log lines. Check LOKI_URL, and that `logs.loki` is a log "
                "query and not a metric query."
            ) from None
        self.warnings += map(self._reason, reply.warnings)
        rows = [row for stream in reply.data.result for row in stream.rows()]
        return sorted(rows, key=lambda row: -row.nanoseconds)  # Loki sorts only within a stream

    def _get(self, parameters: dict[str, str | int]) -> str:
        try:
            response = http.request(
                "GET",
                self.url,
                params=parameters,
                headers=self.headers,
                timeout_s=TIMEOUT_SECONDS,
                max_body=MAX_REPLY_BYTES,
            )
        except IntegrationError as error:
            message = f"Loki could not be read. {error} Check LOKI_URL, or try a shorter time range."
            raise IntegrationError(message, retryable=error.retryable) from None
        answered = f"{self.name} answered {response.status}"
        if response.status in (401, 403):
            raise IntegrationError(f"{answered}. Check LOKI_TENANT, LOKI_TOKEN and the user in LOKI_URL.")
        if 300 <= response.status < 400 or response.status == 404:
            raise IntegrationError(f"{answered}. LOKI_URL must be its own address, without /loki/api.")
        if not response.ok:
            raise IntegrationError(f"{answered}: {self._reason(response.text)}", retryable=response.retryable)
        if response.cut:
            raise IntegrationError(f"{self.name} sent over {MAX_REPLY_BYTES:,} bytes. Narrow the search.")
        return response.text

    def _reason(self, text: str) -> str:
        """The server's words, less any credential that a proxy has echoed."""
        for secret in self.secrets:
            text = text.replace(secret, "…")
        return one_line(text)


def quote(text: str) -> str:
    """As a LogQL string. JSON's escapes are a subset of Go's."""
    return json.dumps(text, ensure_ascii=False)


def _setting(name: str) -> str:
    value = os.environ.get(name, "").strip()
    if not (value.isascii() and value.isprintable()):
        raise IntegrationError(f"{name} may hold only printable ASCII characters.")
    return value


def _url() -> httpx.URL:
    if not (address := _setting("LOKI_URL")):
        raise IntegrationError("This service's logs are in Loki, but LOKI_URL is not set.")
    with suppress(ValueError):
        url = httpx.URL(http.valid_url(address))
        # An @ after the host means that a mark in the password cut the address short.
        if "@" not in f"{url.raw_path!r}{url.fragment}":
            return url
    raise IntegrationError("LOKI_URL must look like http://loki:3100, with any password percent-encoded.")
