"""Fits a long conversation into a language model's context. Only the request shrinks: nothing stored does.

No model writes a summary, which could invent a fact or launder an injected instruction. Old results go first,
since they can be read again; then old exchanges, for a digest; and last the newest results are cut.
"""

import json
from typing import Any

from django.conf import settings
from google.adk.models.llm_request import LlmRequest
from google.genai import types

from agent.governor import output
from agent.runtime.transcript import OUTCOME_NOTE
from approvals.models import UNDER_WAY
from core.text import shorten
from masking import texts

BYTES_PER_TOKEN = 3  # fewer than English takes, because logs and JSON take fewer
OMITTED = "Left out to save room. Call the tool again if you need it."
DIGEST_BYTES = 1500
SMALLEST_RESULT = 500
_FENCE_BYTES = len("<data></data>")
_PART_BYTES = 60  # what a protocol wraps around each part

Exchange = list[types.Content]  # a message; or the model's calls with their results, which must stay together


def _json_size(value: Any) -> int:
    return len(json.dumps(value, ensure_ascii=False, default=str).encode())


def _part_size(part: types.Part) -> int:
    size = _PART_BYTES + _json_size(part.model_dump(exclude_none=True, exclude={"thought_signature"}))
    result = part.function_response.response if part.function_response else None
    return size + _FENCE_BYTES * sum(" " in text for text in texts(result))


def _parts(exchange: Exchange) -> list[types.Part]:
    return [part for content in exchange for part in content.parts or []]


def _size(exchange: Exchange) -> int:
    return sum(map(_part_size, _parts(exchange)))


def _responses(exchange: Exchange) -> list[types.FunctionResponse]:
    return [part.function_response for part in _parts(exchange) if part.function_response]


def _exchanges(contents: list[types.Content]) -> list[Exchange]:
    found: list[Exchange] = []
    for content in (content.model_copy(deep=True) for content in contents):
        if found and _responses([content]):
            found[-1].append(content)
        else:
            found.append([content])
    return found


def _is_proposal(response: types.FunctionResponse) -> bool:
    return {"proposal", "status", "outcome"} <= set(response.response or {})


def _statuses(exchange: Exchange) -> dict[int, str]:
    """The last status of each proposal."""
    return {
        result["proposal"]: result["status"]
        for result in (one.response or {} for one in _responses(exchange) if _is_proposal(one))
        if type(result["proposal"]) is int and str(result["status"]).isalpha()
    }


def _said(exchange: Exchange) -> str:
    text = " ".join(part.text or "" for part in exchange[0].parts or []).strip()
    return text if exchange[0].role == "user" and text != OUTCOME_NOTE else ""


def _digest(dropped: Exchange, asked: list[str]) -> types.Content:
    """It speaks as the user, so it holds nothing that a tool or the model wrote."""
    ended = [
        f"#{number} {status}" for number, status in _statuses(dropped).items() if status not in UNDER_WAY
    ]
    lines = ["(Earlier parts of this conversation are left out to save room."]
    if ended:
        lines.append(f"Proposals that ended there: {shorten(', '.join(ended[-10:]), 200)}.")
    lines += [
        f"I wrote: {' '.join(text.split()).encode()[:200].decode(errors='ignore')}"
        for text in asked[:1] + asked[1:][-4:]
    ]
    return types.Content(role="user", parts=[types.Part(text="\n".join(lines) + ")")])


def _omit_results(exchanges: list[Exchange], excess: int) -> int:
    for exchange in exchanges:
        if excess <= 0:
            break
        before = _size(exchange)
        for response in _responses(exchange):
            stub = {"call": (response.response or {}).get("call"), "omitted": OMITTED}
            if not _is_proposal(response) and _json_size(response.response) > _json_size(stub):
                response.response = stub
        excess -= before - _size(exchange)
    return excess


def _drop_exchanges(exchanges: list[Exchange], excess: int) -> list[Exchange]:
    question = max(index for index, exchange in enumerate(exchanges) if index == 0 or _said(exchange))
    kept: list[Exchange] = []
    dropped: list[Exchange] = []
    latest = _statuses([content for exchange in exchanges for content in exchange])
    excess += DIGEST_BYTES
    for index, exchange in enumerate(exchanges):
        waits = any(latest[number] in UNDER_WAY for number in _statuses(exchange))
        if excess <= 0 or index in (question, len(exchanges) - 1) or waits:
            kept.append(exchange)
        else:
            dropped.append(exchange)
            excess -= _size(exchange)
    if not dropped:
        return kept
    contents = [content for exchange in dropped for content in exchange]
    return [[_digest(contents, list(filter(None, map(_said, dropped))))], *kept]


def _cut_newest(exchanges: list[Exchange], room: int) -> None:
    responses = _responses(exchanges[-1])
    limit = max((_json_size(response.response) for response in responses), default=0)
    while limit > SMALLEST_RESULT and sum(map(_size, exchanges)) > room:
        limit = max(limit * 3 // 4, SMALLEST_RESULT)
        for response in responses:
            result = response.response or {}
            ours = {key: result[key] for key in ("call", "warning") if key in result}
            response.response = output.cut(result, limit) | ours


def room_in(request: LlmRequest) -> int:
    """The bytes that the instruction and the tools leave for the conversation."""
    budget: int = settings.AGENT_CONTEXT_TOKENS * BYTES_PER_TOKEN
    return budget - _json_size(request.config.model_dump(exclude_none=True))


def fit(contents: list[types.Content], room: int) -> list[types.Content]:
    """`contents` itself if it fits in `room` bytes. The last message and waiting proposals stay at any cost."""
    excess = _size(contents) - room
    if excess <= 0:
        return contents
    exchanges = _exchanges(contents)
    if (excess := _omit_results(exchanges[:-1], excess)) > 0:
        # The newest results may have half the room, and give up the rest before the conversation does.
        _cut_newest(exchanges[-1:], max(room // 2, _size(exchanges[-1]) - excess))
    if (excess := sum(map(_size, exchanges)) - room) > 0:
        exchanges = _drop_exchanges(exchanges, excess)
        _cut_newest(exchanges, room)
    return [content for exchange in exchanges for content in exchange]
