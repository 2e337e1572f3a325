"""Serves one service over HTTP, on loopback."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qsl

from seconder.demo.shop.client import port_of
from seconder.demo.shop.service import Service

RESTART_PATH = "/admin/restart"


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, service: Service, stopped: threading.Event) -> None:
        super().__init__(("127.0.0.1", port_of(service.name)), _Handler)
        self.service = service
        self.stopped = stopped


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        if self.path == "/healthz":
            health = self.server.service.health()
            self.answer(503 if health["status"] == "down" else 200, json.dumps(health))
        elif self.path == "/metrics":
            self.answer(200, self.server.service.metrics(), "text/plain; version=0.0.4")
        else:
            self.send_error(404)

    def do_POST(self) -> None:
        service = self.server.service
        path, _, query = self.path.partition("?")
        if path in service.routes:
            code = service.handle(path, dict(parse_qsl(query)))
            self.answer(code, json.dumps({"ok": code == 200}))
        elif path == RESTART_PATH and service.restarts_on_request:
            service.log.info("restart requested")
            # Closed before answering, so that the caller's next request can only reach the new process.
            self.server.shutdown()
            self.server.server_close()
            self.answer(202, json.dumps({"restarting": service.name}))
            self.server.stopped.set()
        else:
            self.send_error(404)

    def answer(self, code: int, text: str, content_type: str = "application/json") -> None:
        body = text.encode()
        with suppress(ConnectionError):  # the caller gave up waiting
            self.send_response(code)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """The service keeps its own log."""


def serve(service: Service, stopped: threading.Event) -> None:
    server = _Server(service, stopped)
    service.log.info("%s started, listening on port %d", service.name, server.server_address[1])
    threading.Thread(target=server.serve_forever, daemon=True).start()
    stopped.wait()
    service.log.info("%s stopping", service.name)
