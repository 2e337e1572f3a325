"""A reply as each API streams it: the events before its text, those of its text, and the rest."""

import json

from tests.support.models.rules import GEMINI_SIGNATURE, claude_signature


def _words(text):
    first, space, rest = text.partition(" ")
    return [piece for piece in (first + space, rest) if piece]


def _raw(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _halves(arguments):
    raw = _raw(arguments)
    return raw[: len(raw) // 2], raw[len(raw) // 2 :]


def chat(say, request, dialect):
    def chunk(delta, finish=None):
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice]}

    field = "reasoning_content" if dialect == "deepseek" else "reasoning"
    head = [chunk({field: thought}) for thought in say.thoughts]
    text = [chunk({"content": word}) for word in _words(say.text)]
    rest = []
    for index, (name, arguments) in enumerate(say.calls):
        if dialect == "gemini":  # whole calls, all at index 0, and the first is signed
            whole = {"index": 0, "id": "", "function": {"name": name, "arguments": _raw(arguments)}}
            signed = {} if index else {"extra_content": {"google": {"thought_signature": GEMINI_SIGNATURE}}}
            rest.append(chunk({"tool_calls": [whole | signed]}))
            continue
        start, end = _halves(arguments)
        # Every reply reuses its ids, as some local servers do.
        first = {"index": index, "id": f"id{index}", "type": "function"}
        rest.append(chunk({"tool_calls": [{**first, "function": {"name": name, "arguments": start}}]}))
        rest.append(chunk({"tool_calls": [{"index": index, "function": {"arguments": end}}]}))
    reason = "content_filter" if say.filtered else "tool_calls" if say.calls else "stop"
    rest.append(chunk({}, "length" if say.cut_short else reason))
    if dialect == "azure":
        head.insert(0, {**chunk({}), "choices": [], "prompt_filter_results": []})
        rest.append(
            {**chunk({}), "choices": [{"index": 0, "finish_reason": None, "content_filter_results": {}}]}
        )
    usage = {
        "prompt_tokens": say.tokens[0],
        "completion_tokens": say.tokens[1] - (say.reasoning_tokens if dialect == "gemini" else 0),
        "completion_tokens_details": {"reasoning_tokens": say.reasoning_tokens},
        "total_tokens": sum(say.tokens),
    }
    return head, text, [*rest, {**chunk({}), "choices": [], "usage": usage}, "[DONE]"]


def responses(say, request, dialect):
    output = [{"type": "reasoning", "id": "rs_1", "summary": []}] if say.thoughts else []
    if say.text:
        content = [{"type": "output_text", "text": say.text, "annotations": []}]
        output.append({"type": "message", "id": "msg_1", "role": "assistant", "content": content})
    output += [
        {"type": "function_call", "call_id": f"id{index}", "name": name, "arguments": _raw(arguments)}
        for index, (name, arguments) in enumerate(say.calls)
    ]
    usage = {
        "input_tokens": say.tokens[0],
        "output_tokens": say.tokens[1],
        "output_tokens_details": {"reasoning_tokens": say.reasoning_tokens},
        "total_tokens": sum(say.tokens),
    }
    why = "max_output_tokens" if say.cut_short else "content_filter" if say.filtered else None
    status = "incomplete" if why else "completed"
    whole = {"id": "r", "status": status, "output": output, "usage": usage}
    whole["incomplete_details"] = why and {"reason": why}
    head = [{"type": "response.created", "response": {"id": "r", "status": "in_progress", "output": []}}]
    head += [{"type": "keepalive"}] * len(say.thoughts)  # a summary of its reasoning comes only if asked for
    text = [
        {"type": "response.output_text.delta", "output_index": 0, "delta": one} for one in _words(say.text)
    ]
    done = [{"type": "response.output_item.done", "item": item} for item in output]
    return head, text, [*done, {"type": f"response.{status}", "response": whole}]


def anthropic(say, request, dialect):
    def start(index, **block):
        return {"type": "content_block_start", "index": index, "content_block": block}

    def delta(index, **change):
        return {"type": "content_block_delta", "index": index, "delta": change}

    def stop(index):
        return {"type": "content_block_stop", "index": index}

    usage = {"input_tokens": say.tokens[0], "output_tokens": 0}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    head, rest, place = [{"type": "message_start", "message": message}], [], int(bool(say.thoughts))
    if say.thoughts:  # today's models leave the text out, and only ping meanwhile
        head += [
            start(0, type="thinking", thinking="", signature=""),
            *[{"type": "ping"}] * len(say.thoughts),
        ]
        signature = claude_signature(request, len(request["messages"]))
        head += [delta(0, type="signature_delta", signature=signature), stop(0)]
    if say.text:
        head.append(start(place, type="text", text=""))
        rest.append(stop(place))
    for index, (name, arguments) in enumerate(say.calls, place + bool(say.text)):
        rest.append(start(index, type="tool_use", id=f"id{index}", name=name, input={}))
        rest += [delta(index, type="input_json_delta", partial_json=half) for half in _halves(arguments)]
        rest.append(stop(index))
    reason = "refusal" if say.filtered else "tool_use" if say.calls else "end_turn"
    usage = {
        "output_tokens": say.tokens[1],
        "output_tokens_details": {"thinking_tokens": say.reasoning_tokens},
    }
    ending = {"stop_reason": "max_tokens" if say.cut_short else reason}
    rest += [{"type": "message_delta", "delta": ending, "usage": usage}, {"type": "message_stop"}]
    return head, [delta(place, type="text_delta", text=word) for word in _words(say.text)], rest


def gemini(say, request, dialect):
    def chunk(parts, **more):
        return {"candidates": [{"content": {"role": "model", "parts": parts}, **more}]}

    shows_thoughts = any(request["generationConfig"].get("thinkingConfig", {}).values())
    head = [chunk([{"text": one, "thought": True}]) if shows_thoughts else None for one in say.thoughts]
    parts = [{"functionCall": {"name": name, "args": args}} for name, args in say.calls]
    if parts:
        parts[0]["thoughtSignature"] = GEMINI_SIGNATURE
    reason = "MAX_TOKENS" if say.cut_short else "SAFETY" if say.filtered else "STOP"
    last = chunk(parts or [{"text": ""}], finishReason=reason)
    last["usageMetadata"] = {
        "promptTokenCount": say.tokens[0],
        "candidatesTokenCount": say.tokens[1] - say.reasoning_tokens,
        "thoughtsTokenCount": say.reasoning_tokens,
    }
    return head, [chunk([{"text": word}]) for word in _words(say.text)], [last]
