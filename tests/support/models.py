"""A scripted language model: a real HTTP server that speaks OpenAI's, Anthropic's and Gemini's streams."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Say:
    text: str = ""
    calls: list = field(default_factory=list)  # (name, arguments); a string is sent as it is, for broken JSON
    tokens: tuple = (10, 5)
    cut_short: bool = False  # ends as a model does at its length limit
    breaks_off: bool = False  # the connection ends after the text
    pause: threading.Event | None = None  # the rest waits for this, after the first word


@dataclass
class Fail:
    status: int
    headers: dict = field(default_factory=dict)


def call(tool, /, **arguments):
    return Say(calls=[(tool, arguments)])


def _words(text):
    first, space, rest = text.partition(" ")
    return [piece for piece in (first + space, rest) if piece]


def _halves(arguments):
    raw = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return raw[: len(raw) // 2], raw[len(raw) // 2 :]


def _openai(say):
    def chunk(delta, finish=None):
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice]}

    text = [chunk({"content": word}) for word in _words(say.text)]
    rest = []
    for index, (name, arguments) in enumerate(say.calls):
        start, end = _halves(arguments)
        # Every reply reuses its ids, as some local servers do.
        head = {"index": index, "id": f"id{index}", "type": "function"}
        rest.append(chunk({"tool_calls": [{**head, "function": {"name": name, "arguments": start}}]}))
        rest.append(chunk({"tool_calls": [{"index": index, "function": {"arguments": end}}]}))
    rest.append(chunk({}, "length" if say.cut_short else "tool_calls" if say.calls else "stop"))
    usage = {
        "prompt_tokens": say.tokens[0],
        "completion_tokens": say.tokens[1],
        "total_tokens": sum(say.tokens),
    }
    return [], text, [*rest, {**chunk({}), "choices": [], "usage": usage}, "[DONE]"]


def _anthropic(say):
    def delta(index, **change):
        return {"type": "content_block_delta", "index": index, "delta": change}

    usage = {"input_tokens": say.tokens[0], "output_tokens": 0}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    head, rest = [{"type": "message_start", "message": message}], []
    if say.text:
        head.append(
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
        )
        rest.append({"type": "content_block_stop", "index": 0})
    for index, (name, arguments) in enumerate(say.calls, bool(say.text)):
        block = {"type": "tool_use", "id": f"id{index}", "name": name, "input": {}}
        rest.append({"type": "content_block_start", "index": int(index), "content_block": block})
        rest += [delta(int(index), type="input_json_delta", partial_json=half) for half in _halves(arguments)]
        rest.append({"type": "content_block_stop", "index": int(index)})
    reason = "max_tokens" if say.cut_short else "tool_use" if say.calls else "end_turn"
    rest.append(
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": say.tokens[1]}}
    )
    text = [delta(0, type="text_delta", text=word) for word in _words(say.text)]
    return head, text, [*rest, {"type": "message_stop"}]


def _gemini(say):
    def chunk(parts, **more):
        return {"candidates": [{"content": {"role": "model", "parts": parts}, **more}]}

    parts = [
        {"functionCall": {"name": name, "args": args}, "thoughtSignature": "c2ln"} for name, args in say.calls
    ]
    last = chunk(parts or [{"text": ""}], finishReason="MAX_TOKENS" if say.cut_short else "STOP")
    last["usageMetadata"] = {"promptTokenCount": say.tokens[0], "candidatesTokenCount": say.tokens[1]}
    return [], [chunk([{"text": word}]) for word in _words(say.text)], [last]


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
        reply = model.next_reply(request)
        try:
            self.fail(reply) if isinstance(reply, Fail) else self.stream(reply)
        except OSError:
            self.close_connection = True  # the client gave up, as some tests make it

    def fail(self, reply):
        body = json.dumps({"error": {"code": reply.status, "message": "the server's own words"}}).encode()
        self.send_response(reply.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            **reply.headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def stream(self, say):
        speak = (
            _anthropic if "/messages" in self.path else _gemini if "GenerateContent" in self.path else _openai
        )
        head, text, rest = speak(say)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.send_events([*head, *text[:1]])
        if say.pause:
            say.pause.wait(120)
        self.send_events(text[1:] if say.breaks_off else [*text[1:], *rest])
        self.wfile.write(b"0\r\n\r\n")

    def send_events(self, events):
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            data = f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))


class ScriptedModel:
    """Gives the replies in `script` in order, then "Done.". A reply may be a function of the request."""

    def __init__(self):
        self.script, self.requests, self.headers = [], [], []
        self.otherwise = Say("Done.")
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def will(self, *replies):
        self.script += [Say(reply) if isinstance(reply, str) else reply for reply in replies]

    def next_reply(self, request):
        reply = self.script.pop(0) if self.script else self.otherwise
        return reply(request) if callable(reply) else reply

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
