"""A language model that does what the message says, over OpenAI's protocol, in a process of its own.

The message is JSON: {"pause_s": 0, "steps": [[[tool, arguments], ...], ...]}. Each step is one reply, which asks
for its tools together. After the last comes the answer. GET gives the first request of each conversation.
"""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing import get_context
from typing import Any

ANSWER = "Nothing is wrong with it."
Call = tuple[str, dict[str, Any]]


def script(*steps: Sequence[Call], pause_s: float = 0) -> str:
    return json.dumps({"pause_s": pause_s, "steps": steps})


def _reply(messages: list[dict[str, Any]]) -> dict[str, Any]:
    asked = max(place for place, message in enumerate(messages) if message["role"] == "user")
    text = messages[asked]["content"]
    plan = json.loads(text if text.startswith("{") else script())  # an alert's investigation has no script
    time.sleep(plan["pause_s"])
    done = sum(message["role"] == "assistant" for message in messages[asked:])
    if done >= len(plan["steps"]):
        return {"role": "assistant", "content": ANSWER}
    functions = [{"name": name, "arguments": json.dumps(given)} for name, given in plan["steps"][done]]
    calls = [
        {"index": index, "id": f"call-{done}-{index}", "type": "function", "function": function}
        for index, function in enumerate(functions)
    ]
    return {"role": "assistant", "tool_calls": calls}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # keeps connections alive
    disable_nagle_algorithm = True
    wbufsize = -1  # one write for each reply
    openings: list[str] = []

    def log_message(self, *args: Any) -> None:
        pass

    def _send(self, kind: str, text: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self) -> None:
        self._send("application/json", json.dumps(self.openings))

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        request = json.loads(body)
        if not any(message["role"] == "assistant" for message in request["messages"]):
            self.openings.append(body)
        reply = _reply(request["messages"])
        choice = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in reply else "stop"}
        usage = {
            "prompt_tokens": len(body) // 4,
            "completion_tokens": 10,
            "total_tokens": len(body) // 4 + 10,
        }
        whole = {"id": "c", "created": 1, "model": "scripted", "usage": usage}
        if request.get("stream"):
            whole |= {"object": "chat.completion.chunk", "choices": [choice | {"delta": reply}]}
            self._send("text/event-stream", f"data: {json.dumps(whole)}\n\ndata: [DONE]\n\n")
        else:
            whole |= {"object": "chat.completion", "choices": [choice | {"message": reply}]}
            self._send("application/json", json.dumps(whole))


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


@contextmanager
def serving() -> Iterator[str]:
    """Yields its base URL."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        process = get_context("fork").Process(target=server.serve_forever, daemon=True)
        process.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            process.kill()
            process.join()
