"""A person with a conversation open: they send over HTTP, and hear of progress on the page's event stream."""

import asyncio
import html
import json
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx

from benchmarks.running import Running
from benchmarks.scripted_model import ANSWER, Call

THREE_READS: list[list[Call]] = [
    [("get_service_status", {"name": "service-0"})],
    [("list_incidents", {"service": "service-0"})],
    [("search_service_logs", {"service": "service-0"})],
]
QUIET_S = 0.3
PAGE_RESTS_S = 0.06  # between two fetches, as static/seconder.js does
WITHIN_S = 300


def client(site: Running, **headers: str) -> httpx.AsyncClient:
    # Uvicorn hangs up on a connection that has been idle for 5 s.
    limits = httpx.Limits(max_connections=None, keepalive_expiry=3)
    return httpx.AsyncClient(
        base_url=site.url, headers=headers, trust_env=False, timeout=WITHIN_S, limits=limits, verify=False
    )


def api(site: Running, person: str) -> httpx.AsyncClient:
    return client(site, Authorization=f"Bearer {site.tokens[person]}")


def attribute(page: str, pattern: str) -> str:
    return html.unescape(re.findall(f'{pattern}="([^"]+)"', page)[0])


class Stream:
    """On a bare socket, so that hundreds of them cost the benchmark nothing."""

    last_event_on_any_at = 0.0

    def __init__(self) -> None:
        self.last_event_at = 0.0
        self.news = asyncio.Event()

    async def open(self, site: Running, path: str, cookie: str) -> None:
        reader, self._writer = await asyncio.open_connection("127.0.0.1", site.port)
        self._writer.write(f"GET {path} HTTP/1.1\r\nHost: localhost\r\nCookie: {cookie}\r\n\r\n".encode())
        if b" 200 " not in (status := await reader.readline()):
            raise RuntimeError(f"The stream was refused: {status!r}")
        self.listening = asyncio.create_task(self._listen(reader))
        await self.news.wait()  # a stream opens with one event

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        while (received := await reader.read(4096)) and not received.endswith(b"0\r\n\r\n"):
            if b"data: " in received:
                self.last_event_at = Stream.last_event_on_any_at = time.perf_counter()
                self.news.set()

    def close(self) -> None:
        self.listening.cancel()
        self._writer.close()


class Chat:
    def __init__(self, own: httpx.AsyncClient, pages: httpx.AsyncClient, path: str, page: str) -> None:
        self.api, self.pages, self.path = own, pages, path
        self.tail = attribute(page, 'id="tail"[^>]*?hx-get')
        self.stream = Stream()

    async def send(self, text: str) -> None:
        self.text, self.sent_at = text, time.perf_counter()
        (await self.api.post(f"{self.path}messages/", json={"text": text})).raise_for_status()

    async def last_event(self) -> float:
        """Seconds from sending to the turn's last event. Raises unless it did all that it was told to."""
        plan = json.loads(self.text)
        quiet_s, whole = QUIET_S + 2 * plan["pause_s"], None
        async with asyncio.timeout(WITHIN_S):
            # The API is asked only after a silence on every stream, so that asking adds no load to what is measured.
            while whole is None or whole["status"] == "working":
                heard = Stream.last_event_on_any_at
                await asyncio.sleep(quiet_s)
                if heard == Stream.last_event_on_any_at:
                    whole = (await self.api.get(self.path)).raise_for_status().json()
                    quiet_s *= 2
        await asyncio.sleep(QUIET_S)  # its last event may be on the way
        made = [call["status"] for call in whole["tool_calls"]]
        if whole["messages"][-1]["text"] != ANSWER or made != ["succeeded"] * sum(map(len, plan["steps"])):
            raise RuntimeError(f"The turn went wrong: {whole}")
        return self.stream.last_event_at - self.sent_at

    async def shown(self) -> float:
        """Seconds from sending until a page, which fetches the thread again at each event, shows it done."""
        async with asyncio.timeout(WITHIN_S):
            while True:
                await self.stream.news.wait()
                self.stream.news.clear()
                thread = (await self.pages.get(self.tail)).raise_for_status().text
                if ANSWER in thread and attribute(thread, "data-status") == "idle":
                    return time.perf_counter() - self.sent_at
                await asyncio.sleep(PAGE_RESTS_S)


@asynccontextmanager
async def new_chat(site: Running, cookie: str) -> AsyncIterator[Chat]:
    async with api(site, "erin") as own, client(site, Cookie=cookie) as pages:
        id_ = (await own.post("/api/v1/conversations/")).json()["id"]
        page = (await pages.get(f"/chat/{id_}/")).raise_for_status().text
        chat = Chat(own, pages, f"/api/v1/conversations/{id_}/", page)
        await chat.stream.open(site, attribute(page, "data-live"), cookie)
        chat.stream.news.clear()
        try:
            yield chat
        finally:
            chat.stream.close()
