"""Bounds a request's body before Django, which would first store all of it, whoever sent it."""

from collections.abc import Awaitable, Callable, Mapping
from io import BytesIO
from typing import Any

from django.core.handlers.asgi import ASGIRequest

from core.web.bodies import TooLarge
from core.web.pages import error_page

Message = Mapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[dict[str, Any], Receive, Send], Awaitable[None]]


async def _gather(receive: Receive, limit: int) -> Message:
    """The body as one message, cut soon after the limit; or the message that the client disconnected."""
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        body += message.get("body", b"")
        if len(body) > limit or not message.get("more_body"):
            return {"type": "http.request", "body": bytes(body)}
    return message


async def _refuse(scope: dict[str, Any], send: Send, refusal: TooLarge) -> None:
    response = error_page(ASGIRequest(scope, BytesIO()), refusal.status, refusal.code, refusal.detail)
    response["Content-Length"] = len(response.content)
    headers = [(name.lower().encode(), value.encode()) for name, value in response.items()]
    await send({"type": "http.response.start", "status": refusal.status, "headers": headers})
    await send({"type": "http.response.body", "body": response.content})


def bounded(application: Callable[..., Awaitable[None]], limits: Mapping[str, int]) -> Application:
    """`limits` are bytes, by the first prefix that the path has."""

    async def serve(scope: dict[str, Any], receive: Receive, send: Send) -> None:
        limit = next(size for prefix, size in limits.items() if scope["path"].startswith(prefix))
        headers = dict(scope["headers"])
        length = int(headers.get(b"content-length", 0))
        gathered: list[Message] = []
        # Django's forms and DRF take a body of no stated length for an empty one.
        if b"transfer-encoding" in headers:
            gathered.append(await _gather(receive, limit))
            length = len(gathered[0].get("body", b""))
            others = [pair for pair in scope["headers"] if pair[0] != b"content-length"]
            scope = {**scope, "headers": [*others, (b"content-length", b"%d" % length)]}

        async def replay() -> Message:
            return gathered.pop() if gathered else await receive()

        if length > limit:
            await _refuse(scope, send, TooLarge.over(limit))
        else:
            await application(scope, replay, send)

    return serve
