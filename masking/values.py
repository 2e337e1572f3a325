"""Walking over the strings of a JSON value."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar, cast

T = TypeVar("T")


def map_text(value: T, fn: Callable[[str], str]) -> T:
    """A copy of `value` with `fn` applied to every string, keys included."""
    if isinstance(value, str):
        return cast(T, fn(value))
    if isinstance(value, dict):
        return cast(T, keep_all((map_text(key, fn), map_text(item, fn)) for key, item in value.items()))
    if isinstance(value, list | tuple):
        items = [map_text(item, fn) for item in value]
        return cast(T, items if isinstance(value, list) else tuple(items))
    return value


def texts(value: object) -> Iterator[str]:
    """Every string in `value`, keys included, in reading order."""
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict):
            waiting.extend(part for pair in reversed(item.items()) for part in reversed(pair))
        elif isinstance(item, list | tuple):
            waiting.extend(reversed(item))


def keep_all(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    """A dict of `pairs`. Keys that rewriting has made equal are numbered, so that no entry is lost."""
    result: dict[Any, Any] = {}
    repeats: dict[Any, int] = {}
    for key, item in pairs:
        free = key
        while free in result:
            repeats[key] = repeats.get(key, 1) + 1
            free = f"{key} ({repeats[key]})"
        result[free] = item
    return result
