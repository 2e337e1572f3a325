"""Follows one request through the jobs that it causes, in the log and, if asked, in OpenTelemetry."""

import logging
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from opentelemetry import trace

logger = logging.getLogger("seconder.work")

_ID = re.compile(r"(?!0{32})[0-9a-f]{32}")

tracer: trace.Tracer = trace.NoOpTracer()  # until `seconder.runtime.traces.export` replaces it
# The request id and the span. Not in OpenTelemetry's own context, where ADK could add messages to the span.
_current: ContextVar[tuple[str, trace.Span]] = ContextVar("span", default=("", trace.INVALID_SPAN))


def request_id() -> str:
    return _current.get()[0]


def origin() -> str:
    """What a job keeps in its row, so that its span continues this one whichever worker runs it, and whenever."""
    request, current = _current.get()
    return f"{request}:{current.get_span_context().span_id:016x}" if request else ""


def fail() -> None:
    """Gives the current span the error status. It gets no description, which could quote anything."""
    _current.get()[1].set_status(trace.StatusCode.ERROR)


@contextmanager
def span(after: str, **attributes: str | int) -> Iterator[dict[str, str | int]]:
    """`after` is an `origin()`, or a proxy's request id: 32 hex digits or a UUID. Anything else starts afresh.

    Yields the attributes, of which `name` names the span. None may hold what a person, a log or a model wrote.
    """
    request, _, parent = after.lower().replace("-", "").partition(":")
    if not _ID.fullmatch(request):
        request, parent = secrets.token_hex(16), ""
    remote = trace.NonRecordingSpan(trace.SpanContext(int(request, 16), int(parent or "0", 16), True))
    outer, began = _current.set((request, remote)), time.monotonic()
    started = tracer.start_span("", trace.set_span_in_context(remote))
    _current.set((request, started))
    try:
        yield attributes
    except Exception:
        fail()
        raise
    finally:
        started.update_name(name := str(attributes.pop("name")))
        started.set_attributes(attributes)
        started.end()
        attributes["ms"] = int((time.monotonic() - began) * 1000)
        logger.info("%s %s", name, " ".join(f"{key}={value}" for key, value in attributes.items()))
        _current.reset(outer)
