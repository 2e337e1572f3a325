"""Text and JSON in the forms that are stored, hashed and quoted."""

import hashlib
import json
import math
import re
from collections.abc import Iterator
from typing import Any, overload

from pydantic import ValidationError

# PostgreSQL refuses NUL, and UTF-8 has no encoding for half of a surrogate pair.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


@overload
def storable(value: str) -> str: ...
@overload
def storable(value: Any) -> Any: ...
def storable(value: Any) -> Any:
    """A string or JSON value, with whatever a database would refuse or alter replaced."""
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {storable(str(key)): storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    # PostgreSQL's JSON hands back 1e+16 as a whole number and -0.0 as 0.0, which would change a digest.
    if type(value) is float:  # not the loader's subclass, which keeps the number's original text
        return int(value) if abs(value) >= 1e16 else value + 0.0
    return value


def objects_in(value: Any) -> Iterator[dict[str, Any]]:
    """Every object in a JSON value, at any depth."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from objects_in(item)


def canonical(value: Any) -> str:
    """Canonical JSON: sorted keys, no spaces, UTF-8 unescaped."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False)


def digest(value: Any) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def quote(text: str) -> str:
    """User input, shortened and quoted for an error message."""
    return repr(shorten(text, 80))


def explain(error: ValidationError) -> str:
    """Pydantic's errors in one line, without the values, which may be secret."""
    problems = []
    for item in error.errors()[:10]:
        place = shorten(".".join(str(part) for part in item["loc"]), 80)
        message = "unknown key" if item["type"] == "extra_forbidden" else item["msg"]
        problems.append((f"{place}: " if place else "") + message.removeprefix("Value error, "))
    return "; ".join(problems)
