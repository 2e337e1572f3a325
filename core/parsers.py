import io
from collections.abc import Mapping
from typing import IO, Any

from rest_framework.exceptions import ParseError
from rest_framework.parsers import JSONParser

from core.errors import Refusal

MAX_BODY_BYTES = 1_000_000
MAX_DEPTH = 32


class TooLarge(Refusal):
    status = 413


def too_deep(value: Any, levels: int = MAX_DEPTH) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(too_deep(item, levels - 1) for item in items)


class BoundedJSONParser(JSONParser):
    """Reads any body as JSON, since `curl -d` labels it as a form, and refuses a huge or deep one."""

    media_type = "*/*"
    max_bytes = MAX_BODY_BYTES

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        raw = stream.read(self.max_bytes + 1)
        if len(raw) > self.max_bytes:
            raise TooLarge("too_large", f"The request's body is over {self.max_bytes:,} bytes.")
        try:
            value = super().parse(io.BytesIO(raw), media_type, {"encoding": "utf-8-sig"})
            if not too_deep(value):
                return value
        except RecursionError:
            pass
        raise ParseError(f"The JSON is nested more than {MAX_DEPTH} levels deep.")
