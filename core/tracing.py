"""Follows one request through the jobs that it causes, in the log and, if asked, in OpenTelemetry."""

import logging
import re
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

logger = logging.getLogger("seconder.work")

_ID = re.compile(r"(?!0{32})[0-9a-f]{32}")


@dataclass
class Span:
    """A request, a job, or a step of one. Nothing here may hold what a person, a log or a model wrote."""

    name: str
    request_id: str  # doubles as the trace id
    parent_id: str
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    facts: dict[str, str | int] = field(default_factory=dict)
    failed: bool = False
    started_ns: int = field(default_factory=time.time_ns)
    ended_ns: int = 0


listeners: list[Callable[[Span], None]] = []
_current: ContextVar[Span | None] = ContextVar("span", default=None)


def request_id() -> str:
    current = _current.get()
    return current.request_id if current else ""


def origin() -> str:
    """What a job keeps in its row, so that its span continues this one whichever worker runs it, and whenever."""
    current = _current.get()
    return f"{current.request_id}:{current.id}" if current else ""


def begin(name: str, after: str = "", **facts: str | int) -> Span:
    """`after` is an `origin()`, or a proxy's request id: 32 hex digits or a UUID. Anything else starts afresh."""
    given, _, parent = after.lower().replace("-", "").partition(":")
    if not _ID.fullmatch(given):
        given, parent = secrets.token_hex(16), ""
    started = Span(name, given, parent, facts=facts)
    _current.set(started)
    return started


def end(ended: Span) -> None:
    ended.ended_ns = time.time_ns()
    facts = {**ended.facts, "ms": (ended.ended_ns - ended.started_ns) // 1_000_000}
    logger.info("%s %s", ended.name, " ".join(f"{key}={value}" for key, value in facts.items()))
    for listener in listeners:
        listener(ended)
    _current.set(None)


@contextmanager
def span(name: str, after: str | None = None, **facts: str | int) -> Iterator[Span]:
    outer = _current.get()
    started = begin(name, origin() if after is None else after, **facts)
    try:
        yield started
    except BaseException:
        started.failed = True
        raise
    finally:
        end(started)
        _current.set(outer)
