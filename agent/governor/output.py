"""Step 9: a result is masked, cut to size and checked for instructions. `runtime.boundary` fences it."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from pydantic_core import to_jsonable_python

from core.text import canonical, storable
from masking import mask_secrets
from masking.untrusted import find_injections

# Before masking, a huge result is first cut to this much more than its limit, to bound the work.
MASKING_MARGIN = 100_000
SHORTEST_TEXT = 400


@dataclass(frozen=True)
class Shown:
    result: dict[str, Any]
    warnings: list[str]
    remarks: str


def as_json(value: Any) -> dict[str, Any]:
    plain = storable(to_jsonable_python(storable(value), bytes_mode="base64", fallback=str))
    return plain if isinstance(plain, dict) else {"result": plain}


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else canonical(value)


def _size(value: Any) -> int:
    return len(canonical(value).encode())


def _shrink(value: Any, chars: int, items: int) -> Any:
    if isinstance(value, str):
        return value if len(value) <= chars else f"{value[:chars]}… [cut]"
    if isinstance(value, list):
        return [_shrink(item, chars, items) for item in value[:items]]
    if isinstance(value, dict):
        return {key: _shrink(item, chars, items) for key, item in value.items()}
    return value


def cut(result: dict[str, Any], limit: int) -> dict[str, Any]:
    """Keeps the result's shape if it can: long texts are shortened first, then long lists."""
    if _size(result) <= limit:
        return result
    mark = {
        "truncated": True,
        "cut": f"This result was cut to {limit:,} bytes. Ask for less to see the rest.",
    }
    text = canonical(result)[:limit]
    attempts: list[tuple[int, Callable[[int], Any]]] = [
        (SHORTEST_TEXT, lambda n: _shrink(result, n, limit) | mark),
        (1, lambda n: _shrink(result, SHORTEST_TEXT, n) | mark),
    ]
    for smallest, attempt in attempts:
        sizes = range(smallest, limit)
        if fitting := bisect_left(sizes, True, key=lambda n: _size(attempt(n)) > limit):
            return dict(attempt(sizes[fitting - 1]))
    fitting = bisect_left(range(limit), True, key=lambda n: _size({"beginning": text[:n], **mark}) > limit)
    return {"beginning": text[: fitting - 1], **mark}


def prepare(result: dict[str, Any], limit: int) -> Shown:
    # Masked before the final cut, which could leave half a secret that no rule would know.
    masked = mask_secrets(cut(result, limit + MASKING_MARGIN))
    shown = cut(masked, limit)
    warnings = find_injections(shown) if settings.AGENT_SANITIZE_TOOL_OUTPUT else []
    remarks = {"Cut to size.": "cut" in shown, "Holds text that reads like instructions.": warnings}
    return Shown(shown, warnings, " ".join(remark for remark, applies in remarks.items() if applies))
