"""A scripted language model: a real HTTP server that speaks OpenAI's two APIs, Anthropic's and Gemini's.

It refuses what its vendor would (`rules.py`), and then fails the test when it is closed.
"""

import json
import threading
import time
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.models import rules, streams

APIS = {"/responses": "responses", "/messages": "anthropic", "GenerateContent": "gemini"}
LONG_ANSWER = "".join(f"Item {n}. " for n in range(100, 300))  # no loop, which would be stopped


@dataclass
class Say:
    text: str = ""
    calls: list = field(default_factory=list)  # (name, arguments); a string is sent as it is, for broken JSON
    tokens: tuple = (10, 5)
    cut_short: bool = False  # ends as a model does at its length limit
    breaks_off: bool = False  # the connection ends after the text
    pause: threading.Event | None = None  # the rest waits for this, after the first word
    thoughts: tuple = ()  # pieces of reasoning, which come first
    reasoning_tokens: int = 0  # of those that it wrote
    pace_s: float = 0  # before each event that comes ahead of the text
    filtered: bool = False  # ends as it does when a content filter stops it
    ends_with: dict | None = None  # an event in place of all that follows the text


@dataclass
class Fail:
    status: int
    headers: dict = field(default_factory=dict)
    message: str = "the server's own words"


def call(tool, /, **arguments):
    return Say(calls=[(tool, arguments)])


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def do_POST(self):
        model = self.server.model
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model.requests.append(request)
        model.headers.append(self.headers)
        model.paths.append(self.path)
        api = next((name for mark, name in APIS.items() if mark in self.path), "chat")
        breaches = list(getattr(rules, api)(request, self.headers, model.dialect))
        model.breaches += breaches
        reply = Fail(400, message=breaches[0]) if breaches else model.next_reply(request)
        try:
            if isinstance(reply, Fail):
                self.fail(reply)
            else:
                self.stream(reply, *getattr(streams, api)(reply, request, model.dialect))
        except OSError:
            self.close_connection = True  # the client gave up, as some tests make it

    def fail(self, reply):
        body = json.dumps({"error": {"code": reply.status, "message": reply.message}}).encode()
        self.send_response(reply.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            **reply.headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def stream(self, say, head, text, rest):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in head:
            if say.pace_s:
                time.sleep(say.pace_s)
            self.send_events([event] if event else [])
        self.send_events(text[:1])
        if say.pause:
            say.pause.wait(120)
        self.send_events(
            text[1:] if say.breaks_off else [*text[1:], *([say.ends_with] if say.ends_with else rest)]
        )
        self.wfile.write(b"0\r\n\r\n")

    def send_events(self, events):
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            data = f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))


class ScriptedModel:
    """Gives the replies in `script` in order, then "Done.". A reply may be a function of the request."""

    def __init__(self):
        self.script, self.requests, self.headers, self.paths, self.breaches = [], [], [], [], []
        self.dialect = ""  # of chat completions: "deepseek", "gemini" or "azure"
        self.window = None  # with one, it counts what it read, and silently reads no more, as Ollama does
        self.otherwise = Say("Done.")
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def will(self, *replies):
        self.script += [Say(reply) if isinstance(reply, str) else reply for reply in replies]

    def next_reply(self, request):
        reply = self.script.pop(0) if self.script else self.otherwise
        reply = reply(request) if callable(reply) else reply
        if self.window and isinstance(reply, Say):
            return replace(reply, tokens=(min(len(json.dumps(request)) // 4, self.window), reply.tokens[1]))
        return reply

    @property
    def heard(self):
        """Everything that was sent to the model, as one text."""
        return json.dumps(self.requests, ensure_ascii=False)

    def tool_results(self):
        """Those in the last request, in OpenAI's protocol."""
        return [json.loads(one["content"]) for one in self.requests[-1]["messages"] if one["role"] == "tool"]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        assert not self.breaches
