import io
from collections.abc import Iterable, Mapping
from typing import IO, Any, Self

from rest_framework.exceptions import ParseError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import JSONParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from core.errors import Refusal

MAX_BODY_BYTES = 1_000_000
MAX_DEPTH = 32


class TooLarge(Refusal):
    status = 413

    @classmethod
    def over(cls, limit: int) -> Self:
        return cls("too_large", f"The request's body is over {limit:,} bytes.")


def too_deep(value: Any, levels: int = MAX_DEPTH) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(too_deep(item, levels - 1) for item in items)


class WhateverIsAccepted(DefaultContentNegotiation):
    """Each route has one kind of answer and errors are JSON, so `Accept` decides nothing."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type


class BoundedJSONParser(JSONParser):
    """Reads any body as JSON, since `curl -d` labels it as a form, and refuses a huge or deep one."""

    media_type = "*/*"
    max_bytes = MAX_BODY_BYTES

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        raw = stream.read(self.max_bytes + 1)
        if len(raw) > self.max_bytes:
            raise TooLarge.over(self.max_bytes)
        try:
            value = super().parse(io.BytesIO(raw), media_type, {"encoding": "utf-8-sig"})
            if not too_deep(value):
                return value
        except RecursionError:
            pass
        raise ParseError(f"The JSON is nested more than {MAX_DEPTH} levels deep.")
