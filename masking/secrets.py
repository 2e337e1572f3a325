"""Masking secrets in strings and JSON values."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar, cast

from masking import assignments, private_keys, sentences, tokens
from masking.names import MASK, is_placeholder, is_secret_name
from masking.patterns import PatternSet, Range, narrow, replace_ranges
from masking.values import keep_all

T = TypeVar("T")

MAX_DEPTH = 100
"""What is nested deeper is masked whole, unread."""

MAX_PASSES = 5
"""A mask can change how its neighbours read, so masking repeats. Text that never settles is masked whole."""

# Most text matches none of these, and testing them together makes masking about three times faster.
_CANDIDATES = PatternSet(*tokens.SHAPES, assignments.NAME, sentences.SENTENCE, private_keys.MARKER)
_USER_OPTIONS = ("-u", "--user", "--proxy-user")


def mask_secrets(value: T) -> T:
    """A copy of a string or JSON value with `[secret]` for each secret. Masking it again changes nothing."""
    return cast(T, _mask(value, 0))


def _mask(value: object, depth: int) -> object:
    if isinstance(value, str):
        return _mask_text(value)
    if not isinstance(value, dict | list | tuple):
        return value
    if depth >= MAX_DEPTH:
        return MASK
    if isinstance(value, dict):
        return keep_all(_mask_entries(value, depth + 1))
    items = _mask_items(value, depth + 1)
    return items if isinstance(value, list) else tuple(items)


def _mask_text(text: str) -> str:
    for _ in range(MAX_PASSES):
        view = narrow(text)
        if not _CANDIDATES.present(view):
            return text
        masked = replace_ranges(text, _find(view), MASK)
        if masked == text:
            return text
        text = masked
    return MASK


def _find(view: bytes) -> Iterator[Range]:
    yield from tokens.find(view)
    yield from assignments.find(view)
    yield from sentences.find(view)
    yield from private_keys.find(view)


def _mask_entries(entries: dict[Any, Any], depth: int) -> Iterator[tuple[object, object]]:
    # Kubernetes, HAR files and cloud APIs write a setting as {"name": …, "value": …}.
    has_value = "value" in entries or "Value" in entries
    names_secret = has_value and any(
        is_secret_name(_mask_text(name))
        for name in map(entries.get, ("name", "Name", "key", "Key"))
        if isinstance(name, str)
    )
    for key, item in entries.items():
        masked_key = _mask(key, depth)
        secret = is_secret_name(masked_key, item) or (names_secret and key in ("value", "Value"))
        yield masked_key, _mask_whole(item) if secret else _mask(item, depth)


def _mask_items(items: Sequence[object], depth: int) -> list[object]:
    masked: list[object] = []
    previous: object = None
    for raw in private_keys.mask_across(items):
        # Items are judged after masking, so that masking the result again changes nothing.
        item = _mask(raw, depth)
        if _is_secret_argument(previous, item) or (len(items) == 2 and _is_header(previous)):
            item = _mask_whole(item)
        elif previous in _USER_OPTIONS and isinstance(item, str) and tokens.is_login(item):
            item = _mask_text(f"{item.partition(':')[0]}:{MASK}")
        previous = item
        masked.append(item)
    return masked


def _is_secret_argument(option: object, item: object) -> bool:
    if not isinstance(option, str) or not option.startswith("-") or " " in option:
        return False
    return is_secret_name(option) and not (isinstance(item, str) and item.startswith("--"))


def _is_header(name: object) -> bool:
    return isinstance(name, str) and name.lower() in ("authorization", "cookie", "set-cookie", "x-api-key")


def _mask_whole(value: object) -> object:
    if value is None or isinstance(value, bool) or value in ([], {}):
        return value
    return _mask_text(value) if isinstance(value, str) and is_placeholder(narrow(value)) else MASK
