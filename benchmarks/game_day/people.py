"""Stand-ins for people: the shop's users, and the channels in which teams would read."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self

import httpx

EVERY_S = 0.25
SLOW_S = 0.8
WELL_FOR_S = 4


class Users:
    """They order four times a second, whether or not the last order was answered."""

    def __init__(self, url: str) -> None:
        self.http = httpx.Client(
            base_url=url, timeout=6, trust_env=False, limits=httpx.Limits(max_connections=None)
        )
        self.searches = 0  # with each order
        self.last_bad = self.last_good = 0.0
        self._stopped = threading.Event()

    def __enter__(self) -> Self:
        self._thread = threading.Thread(target=self._keep_asking)
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stopped.set()
        self._thread.join()

    def _keep_asking(self) -> None:
        with ThreadPoolExecutor(200) as pool:
            while not self._stopped.wait(EVERY_S):
                for path in ["/checkout", *["/search"] * self.searches]:
                    pool.submit(self._ask, path)

    def _ask(self, path: str) -> None:
        started = time.time()
        try:
            good = self.http.get(path).is_success and time.time() - started < SLOW_S
        except httpx.HTTPError:
            good = False
        if good:
            self.last_good = time.time()
        else:
            self.last_bad = time.time()

    @property
    def are_well(self) -> bool:
        return self.last_good - self.last_bad >= WELL_FOR_S


class Message(NamedTuple):
    channel: str
    text: str


class _Handler(BaseHTTPRequestHandler):
    server: "Channels"

    def log_message(self, format: str, *args: Any) -> None:
        """Logs nothing."""

    def do_POST(self) -> None:
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.messages.append(Message(self.path.strip("/"), f"{sent['title']}\n{sent['message']}"))
        self.send_response(200)
        self.end_headers()


class Channels(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.messages: list[Message] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()
