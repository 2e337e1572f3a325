"""A real HTTP server on loopback that answers as a test tells it to.

with Server() as server:
    server.on("/healthz", Reply(503), Reply(json={"status": "ok"}))  # in turn; the last one repeats
    server.on("/echo", lambda request: Reply(body=request.body))
    ...  # call server.url + "/healthz", then look at server.requests
"""

import json
import ssl
import subprocess
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from tests.support.programs import need


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    status: int = 200
    body: Any = b""  # text, bytes, or an iterable of either to stream
    json: Any = None
    headers: dict = field(default_factory=dict)
    pause_s: float = 0  # before each piece of the body
    raw: bool = False  # the body is all that is sent, with no status line or headers


HANG_UP = Reply(raw=True)
SILENCE = Reply(raw=True, pause_s=3600)


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, body)
        reply = self.server.reply_to(request)
        content, headers = reply.body, reply.headers
        if reply.json is not None:
            content, headers = json.dumps(reply.json), {"Content-Type": "application/json", **headers}
        with suppress(OSError):  # the client may hang up first
            if not reply.raw:
                self.send_response(reply.status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
            for piece in [content] if isinstance(content, str | bytes) else content:
                if self.server.closing.wait(reply.pause_s):
                    return
                self.wfile.write(piece.encode() if isinstance(piece, str) else piece)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_CONNECT = answer

    def log_message(self, *args):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, tls=None):
        """`tls` is what `certificate` returns."""
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.requests = []
        self.closing = threading.Event()
        self._scripts = {"*": [Reply(404)]}
        self._lock = threading.Lock()

    def on(self, path, *replies):
        """Scripts a path (`*` for any other) with replies, or functions of the request. Returns its URL."""
        self._scripts[path] = list(replies)
        return self.url + path

    def reply_to(self, request):
        with self._lock:
            self.requests.append(request)
            script = self._scripts.get(request.path, self._scripts["*"])
            reply = script.pop(0) if len(script) > 1 else script[0]
        return reply(request) if callable(reply) else reply

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()


def certificate(folder):
    """Writes a certificate for 127.0.0.1 that is its own authority. Returns its path and its key's."""
    folder.mkdir(exist_ok=True)
    cert, key = folder / "cert.pem", folder / "key.pem"
    command = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    names = "-subj /CN=admin/O=system:masters -addext subjectAltName=IP:127.0.0.1"
    argv = [need("openssl"), *command.split(), *names.split(), "-out", cert, "-keyout", key]
    subprocess.run(argv, check=True, capture_output=True)
    return cert, key
