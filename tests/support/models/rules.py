"""What each API refuses with 400, from its vendor's documentation. Each function yields a request's breaches."""

import base64
import hashlib
import json
import re

GEMINI_SIGNATURE = "c2ln"
SKIP = "skip_thought_signature_validator"
BINDING_BETA = "thinking-binding-controls-2026-08-01"


def _mappings(value):
    if isinstance(value, dict):
        yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _mappings(item)


def _arrays_have_items(request):
    for schema in _mappings(request.get("tools")):
        kind = schema.get("type")
        if (kind == "array" or (isinstance(kind, list) and "array" in kind)) and not isinstance(
            schema.get("items"), dict
        ):
            yield "Invalid schema for function: array schema missing items."


def _paired(steps):
    """`steps` has each message's calls and results, by id."""
    waiting, seen = [], set()
    for calls, results in [*steps, ([], [])]:
        if results:
            if not set(results) <= set(waiting):
                yield f"The results {results} answer no call just before them."
            waiting = [one for one in waiting if one not in results]
            continue
        if waiting:
            yield f"The calls {waiting} have no results."
        if seen & set(calls):
            yield f"The ids {calls} are not unique."
        waiting = calls
        seen |= set(calls)


def chat(request, headers, dialect):
    messages = request["messages"]
    yield from _arrays_have_items(request)
    yield from _paired(
        (
            [one["id"] for one in each.get("tool_calls", [])],
            [each["tool_call_id"]] if each["role"] == "tool" else [],
        )
        for each in messages
    )
    if None in request.values():
        yield "A parameter is null."
    if re.match(r"gpt-(5\.6|6)", request["model"]) and request.get("reasoning_effort") != "none":
        yield "Function tools with reasoning_effort are not supported in /v1/chat/completions. Use /v1/responses."
    turn = max(index for index, message in enumerate(messages) if message["role"] == "user")
    for index, message in enumerate(messages):
        calls = message.get("tool_calls", [])
        if dialect == "deepseek" and message["role"] == "assistant":
            if "reasoning_content" not in message:
                yield "The `reasoning_content` in the thinking mode must be passed back to the API."
        elif "reasoning_content" in message:
            yield "Property `reasoning_content` is unsupported."
        if dialect == "gemini" and calls and index > turn:
            signature = calls[0].get("extra_content", {}).get("google", {}).get("thought_signature")
            if signature not in (GEMINI_SIGNATURE, SKIP):
                yield "Function call is missing a thought_signature."
        elif dialect != "gemini" and any("extra_content" in one for one in calls):
            yield "Property `extra_content` is unsupported."


def responses(request, headers, dialect):
    yield from _arrays_have_items(request)
    steps = []
    for item in request["input"]:
        if item["type"] == "function_call" and steps and steps[-1][0]:
            steps[-1][0].append(item["call_id"])
        elif item["type"] == "function_call":
            steps.append(([item["call_id"]], []))
        elif item["type"] == "function_call_output" or item["role"] != "assistant":
            steps.append(([], [item["call_id"]] if "call_id" in item else []))
    yield from _paired(steps)


def _unmarked(value):
    if isinstance(value, dict):
        return {key: _unmarked(item) for key, item in value.items() if key != "cache_control"}
    return [_unmarked(item) for item in value] if isinstance(value, list) else value


def claude_signature(request, count):
    """Binds a thinking block to the instruction, the tools and the `count` messages before it."""
    prefix = [request.get("system"), request.get("tools"), request["messages"][:count]]
    return hashlib.sha256(json.dumps(_unmarked(prefix), sort_keys=True).encode()).hexdigest()


def stale_thinking(request):
    return [
        index
        for index, message in enumerate(request["messages"])
        for block in message["content"]
        if block["type"] == "thinking" and block["signature"] != claude_signature(request, index)
    ]


def anthropic(request, headers, dialect):
    def ids(message, kind, key):
        return [block[key] for block in message["content"] if block["type"] == kind]

    yield from _paired(
        (ids(one, "tool_use", "id"), ids(one, "tool_result", "tool_use_id")) for one in request["messages"]
    )
    if sum("cache_control" in one for one in _mappings(request)) > 4:
        yield "A maximum of 4 blocks with cache_control may be provided."
    thinking = request.get("thinking", {})
    if thinking.get("type") == "adaptive" and "haiku-4" in request["model"]:
        yield "Adaptive thinking is not supported on this model."
    if "block_binding" in thinking and BINDING_BETA not in headers.get("anthropic-beta", ""):
        yield "thinking.block_binding: Extra inputs are not permitted."
    if thinking.get("block_binding", {}).get("prefix_mismatch_behavior") != "drop_block":
        for index in stale_thinking(request):
            yield f"messages.{index}: Invalid `signature`. The block is bound to a different conversation."


def gemini(request, headers, dialect):
    def ids(content, kind):
        return [part[kind]["id"] for part in content["parts"] if kind in part]

    contents = request["contents"]
    yield from _paired((ids(one, "functionCall"), ids(one, "functionResponse")) for one in contents)
    said = (n for n, one in enumerate(contents) if one["role"] == "user" and not ids(one, "functionResponse"))
    turn = max(said)
    known = (GEMINI_SIGNATURE, base64.urlsafe_b64encode(SKIP.encode()).decode(), None)
    for index, content in enumerate(contents):
        if any(part.get("thoughtSignature") not in known for part in content["parts"]):
            yield "Corrupted thought signature."
        if calls := [part for part in content["parts"] if "functionCall" in part]:
            if not index or contents[index - 1]["role"] != "user":
                yield "A function call turn must come immediately after a user turn or a function response."
            if index > turn and "thoughtSignature" not in calls[0]:
                yield "Function call is missing a thought_signature in functionCall parts."
