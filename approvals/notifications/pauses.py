"""Hears a channel's `Retry-After`. Apprise drops the header and offers no hook, so it is read in requests."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from requests import Response, Session

# Apprise carries the context into the thread that sends.
_heard: ContextVar[list[int] | None] = ContextVar("pauses", default=None)
_send = Session.send


def _send_and_listen(session: Session, *args: Any, **options: Any) -> Response:
    response = _send(session, *args, **options)
    asked, heard = response.headers.get("Retry-After", "").strip(), _heard.get()
    if heard is not None and not response.ok and asked.isdecimal():
        heard.append(int(asked[:9]))
    return response


Session.send = _send_and_listen  # type: ignore[method-assign, assignment]


@contextmanager
def listening() -> Iterator[list[int]]:
    """The seconds that each refusal asks for, while this lasts."""
    heard: list[int] = []
    token = _heard.set(heard)
    try:
        yield heard
    finally:
        _heard.reset(token)
