"""The two applications: python app.py NAME, in the game day's folder. `shop` calls `billing`.

A release and a number of workers are read at start. The configuration file is read for each request.
"""

import json
import logging
import sys
import threading
import time
import tomllib
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import psycopg
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

NAME = sys.argv[1]
ADDRESSES = json.loads(Path("addresses.json").read_text())
VERSION = Path(f"{NAME}.version").read_text().strip()
FLAW = json.loads(Path("releases.json").read_text()).get(f"{NAME} {VERSION}")
WORKERS = threading.Semaphore(int(Path(f"{NAME}.workers").read_text()))
CACHE = redis.Redis(port=ADDRESSES["cache"], socket_timeout=2, retry=Retry(NoBackoff(), 0))

log = logging.getLogger(NAME)
answered, seconds, waiting = Counter({200: 0, 500: 0}), [0.0], set[int]()


def work(path: str) -> None:
    try:
        config = tomllib.loads(Path(f"{NAME}.toml").read_text())
    except tomllib.TOMLDecodeError as error:
        raise RuntimeError(f"Could not load the configuration file {NAME}.toml: {error}") from None
    if path == "/search":
        time.sleep(0.1)
        return
    time.sleep(1.2 if FLAW == "slow" else 0.01)
    CACHE.set(f"{NAME}:last", config["tax_rate" if FLAW == "bug" else "currency"])
    if NAME == "shop":
        with psycopg.connect(ADDRESSES["database"], options="-c statement_timeout=2000") as connection:
            connection.execute("UPDATE orders SET total = total + 1 WHERE id = 1")
        url = f"http://127.0.0.1:{ADDRESSES['billing']}/invoice"
        try:
            urlopen(url, timeout=3).close()
        except OSError as error:
            raise RuntimeError(f"Request to {url} failed: {error}") from None


def metrics() -> str:
    lines = [f'http_requests_total{{code="{code}"}} {count}' for code, count in answered.items()]
    lines += [f"http_request_seconds_sum {seconds[0]}", f"http_request_seconds_count {answered.total()}"]
    lines += [f"http_requests_waiting {len(waiting)}", f"probe_noise {Path(f'{NAME}.noise').read_text()}"]
    return "\n".join([*lines, ""])


class Handler(BaseHTTPRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        """Requests are logged with their duration, below."""

    def do_GET(self) -> None:
        status, body = (200, metrics()) if self.path in ("/healthz", "/metrics") else (self.serve(), "")
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; version=0.0.4")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def serve(self) -> int:
        started, status = time.monotonic(), 200
        waiting.add(id(self))
        has_worker = WORKERS.acquire(timeout=3)
        waiting.discard(id(self))
        try:
            if not has_worker:
                raise TimeoutError("All workers are busy")
            work(self.path)
        except Exception:
            log.exception("Unhandled exception on GET %s", self.path)
            status = 500
        if has_worker:
            WORKERS.release()
        took = time.monotonic() - started
        answered[status] += 1
        seconds[0] += took
        log.info("GET %s status=%d duration_ms=%d", self.path, status, took * 1000)
        return status


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client that has gone away is no news."""


logging.Formatter.converter = time.gmtime
logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(name)s %(message)s")
log.info("%s %s listening on 127.0.0.1:%d", NAME, VERSION, ADDRESSES[NAME])
Server(("127.0.0.1", ADDRESSES[NAME]), Handler).serve_forever()
