import re
from typing import Any

from asgiref.sync import sync_to_async
from django.conf import settings
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpRequest, HttpResponseBase
from django.middleware.security import SecurityMiddleware
from servestatic.middleware import ServeStaticMiddleware

from core import live
from core.pacing import pacer

# Decisions and freezes.
URGENT = re.compile(r"POST /(approvals|api/v1)/(proposals/)?(\d+|freezes)/")
PROBES = ("/healthz", "/readyz")  # they neither wait nor make others wait


class Handler(ASGIHandler):
    """Runs a request's middleware and view in one go, on one thread.

    Django's own goes to a thread and back for each step of each middleware, thirty times a request.
    """

    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        self._pages = sync_to_async(self.get_response)
        self._static_files: Any = SecurityMiddleware(
            ServeStaticMiddleware(self._pages)
        )  # which is only async

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        """Django gives a request a thread until it ends. Streams hardly ever do, so they all open on one."""
        is_stream = scope["path"].startswith(live.PATH)
        await (self.handle if is_stream else super().__call__)(scope, receive, send)

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        if request.path_info.startswith(settings.STATIC_URL):
            file: HttpResponseBase = await self._static_files(request)
            return file
        if request.path_info in PROBES:
            return await self._pages(request)
        async with pacer.place(urgent=bool(URGENT.match(f"{request.method} {request.path_info}"))):
            return await self._pages(request)
