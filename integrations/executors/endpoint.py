"""A tool that is one HTTP request."""

import json
import re
from typing import Any
from urllib.parse import quote, unquote, urlencode, urlsplit

from pydantic import field_validator, model_validator

from integrations import http
from integrations.config import Config
from integrations.excerpts import with_details
from integrations.executors import tool_calls
from integrations.executors.http import Request
from integrations.executors.tool_calls import PLACEHOLDER, Identity, as_text
from integrations.process import Word


class Endpoint(Config):
    url: str
    method: http.Method
    headers: dict[http.HeaderName, Word] = {}

    @field_validator("url")
    @classmethod
    def _fixed_host(cls, url: str) -> str:
        host = urlsplit(url).netloc
        if "@" in host or "${" in url:
            raise ValueError('a secret belongs in `headers`, such as {Authorization: "Bearer ${TOKEN}"}')
        if "{" in host:
            raise ValueError("an argument may stand in the path or the query, and not in the host")
        return http.valid_url(url)

    @model_validator(mode="after")
    def _plain_headers(self) -> "Endpoint":
        if tool_calls.placeholders(self.headers.values()):
            raise ValueError("an argument cannot stand in a header")
        return self

    @property
    def placeholders(self) -> set[str]:
        return tool_calls.placeholders([self.url])

    def render(self, arguments: dict[str, Any]) -> tuple[str, str | None]:
        """The URL and the body. Raises ValueError for a value that would lead somewhere else."""
        parts = urlsplit(self.url)
        path = "/".join(_segment(segment, arguments) for segment in parts.path.split("/"))
        rest = {
            name: value
            for name, value in arguments.items()
            if name not in self.placeholders and value is not None
        }
        query, body = _fill(parts.query, arguments), None
        if self.method in ("GET", "DELETE"):
            pairs = [
                (name, as_text(item))
                for name, value in rest.items()
                for item in (value if isinstance(value, list) else [value])
            ]
            query = "&".join(filter(None, [query, urlencode(pairs, quote_via=quote)]))
        else:
            body = json.dumps(rest, sort_keys=True, ensure_ascii=False)
        return parts._replace(path=path, query=query, fragment="").geturl(), body

    def describe(self, arguments: dict[str, Any]) -> str:
        url, body = self.render(arguments)
        details = {"Headers": ", ".join(sorted(self.headers)), "Body": body}
        return with_details(f"{self.method} {url}", details)

    def check(self) -> str:
        return Request(self.method, self.url, self.headers).check()

    def call(self, arguments: dict[str, Any], caller: Identity, timeout_s: float) -> Any:
        url, body = self.render(arguments)
        request = Request(self.method, url, self.headers, body, caller.headers)
        return tool_calls.result_of(request.run(timeout_s, tool_calls.MAX_ANSWER))


def _fill(template: str, arguments: dict[str, Any]) -> str:
    def encoded(match: re.Match[str]) -> str:
        value = arguments.get(match[1])
        return "" if value is None else quote(as_text(value), safe="")

    return PLACEHOLDER.sub(encoded, template)


def _segment(template: str, arguments: dict[str, Any]) -> str:
    """Encoding is not enough: a proxy may decode a path, even twice, before it resolves the dots."""
    filled = _fill(template, arguments)
    if names := tool_calls.placeholders([template]):
        decoded = unquote(unquote(unquote(filled)))
        if not decoded.strip("/\\") or {".", ".."} & {part.strip() for part in re.split(r"[/\\;]", decoded)}:
            raise ValueError(f"{', '.join(sorted(names))}: part of a path cannot be empty, `.` or `..`")
    return filled
