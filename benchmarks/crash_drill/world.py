"""What Seconder reaches out to in the drill: services that count their restarts and scalings, and a scripted model."""

import json
import queue
import re
import threading
import time
from collections import Counter, defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

SERVICES = ("cart", "search", "stock")
RESTART_TAKES_S = 1  # long enough for faults to land in the middle of one
MODEL_TIMEOUT_S = 5
PLAN_COUNTS = [2, 3]  # a plan scales to each of these, and then restarts


def _reply(messages: list[dict[str, Any]]) -> dict[str, Any]:
    """The model reads the status of the service that was named, proposes a restart if asked to, and answers."""
    asked = max(place for place, message in enumerate(messages) if message["role"] == "user")
    order = re.search(rf"(Check|Restart) ({'|'.join(SERVICES)})", json.dumps(messages[asked]))
    steps = ["get_service_status", "restart_service"][: 1 + (order[1] == "Restart")] if order else []
    done = sum(message["role"] == "tool" for message in messages[asked:])
    if not order or done >= len(steps):
        return {"content": "That is all."}
    arguments = {"name": order[2]} | ({"reason": "It is down."} if done else {})
    function = {"name": steps[done], "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"index": 0, "id": "call", "type": "function", "function": function}]}


class _Handler(BaseHTTPRequestHandler):
    server: "World"

    def log_message(self, *args: Any) -> None:
        pass

    def _begin(self, status: int, **headers: str) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def handle(self) -> None:
        with suppress(OSError, ValueError):  # the caller was killed, perhaps half-way through its request
            super().handle()

    def do_GET(self) -> None:
        self._begin(503 if self.path[1:] in self.server.down else 200)

    def do_POST(self) -> None:
        if (service := self.path[1:]) in SERVICES:
            self.server.restart(service)
            self._begin(200)
        elif scaling := re.fullmatch(r"/(\w+)/scale/(\d+)", self.path):
            self.server.scale(scaling[1], int(scaling[2]))
            self._begin(200)
        else:
            self._speak(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def _speak(self, request: dict[str, Any]) -> None:
        fault = self.server.next_model_fault()
        if fault == "429":
            self._begin(429, Retry_After="1")
            return
        self._begin(200, Content_Type="text/event-stream")
        if fault == "hang":
            time.sleep(2 * MODEL_TIMEOUT_S)
            return
        self._chunk({"content": "Let me see. "})
        time.sleep(0.2)
        if fault != "break off":
            reply = _reply(request["messages"])
            self._chunk(reply)
            self._chunk({}, "tool_calls" if "tool_calls" in reply else "stop")
            self.wfile.write(b"data: [DONE]\n\n")

    def _chunk(self, delta: dict[str, Any], finish: str | None = None) -> None:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        chunk = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}
        self.wfile.write(f"data: {json.dumps({**chunk, 'choices': [choice]})}\n\n".encode())


class World(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.down: set[str] = set()
        # For each service, the one proposal that the client has sent a signature for and not yet seen end.
        self.signed: dict[str, int] = {}
        self.restarts: Counter[int | None] = Counter()  # by that proposal; under None, when there was none
        self.scalings: defaultdict[int | None, list[int]] = defaultdict(list)  # likewise, the counts
        self.model_faults: queue.SimpleQueue[str] = queue.SimpleQueue()  # each spoils one request
        self._lock = threading.Lock()

    def restart(self, service: str) -> None:
        with self._lock:
            self.restarts[self.signed.get(service)] += 1
        time.sleep(RESTART_TAKES_S)
        self.down.discard(service)

    def scale(self, service: str, replicas: int) -> None:
        with self._lock:
            self.scalings[self.signed.get(service)].append(replicas)
        time.sleep(RESTART_TAKES_S / 2)

    def has_run(self, proposal: int, step: int, action: str) -> bool:
        return (
            bool(self.restarts[proposal])
            if action == "restart_service"
            else len(self.scalings.get(proposal, [])) >= step
        )

    def next_model_fault(self) -> str | None:
        try:
            return self.model_faults.get_nowait()
        except queue.Empty:
            return None

    def services_file(self) -> str:
        entries = [
            {
                "name": name,
                "health": {"url": f"{self.url}/{name}"},
                "restart": {"http": {"url": f"{self.url}/{name}"}, "healthy_within_s": 5},
                "scale": {"http": f"{self.url}/{name}/scale/{{replicas}}", "max": 9, "healthy_within_s": 0},
                "approval": {"cooldown_s": 0},
            }
            for name in SERVICES
        ]
        return json.dumps({"services": entries})

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()
