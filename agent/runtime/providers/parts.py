"""What more than one API needs done to calls and their results."""

import json
from typing import Any

from google.adk.models.llm_request import LlmRequest
from google.genai import types

from agent.governor.admission import UNREADABLE


def as_object(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def arguments_in(text: str | None) -> dict[str, Any]:
    """ADK reads broken arguments as none at all, and the tool would run. Marked, the governor refuses them."""
    found = as_object(text or "{}")
    return {UNREADABLE: "not a JSON object"} if found is None else found


def _as_text(part: types.Part) -> types.Part:
    if not (result := part.function_response):
        return part
    whole = {"result": json.dumps(result.response)}
    return types.Part(function_response=result.model_copy(update={"response": whole}))


def with_results_as_text(request: LlmRequest) -> LlmRequest:
    """Of a result with a key named `content`, ADK would send that alone, without its number or its warning."""
    contents = [
        types.Content(role=content.role, parts=[_as_text(part) for part in content.parts or []])
        for content in request.contents
    ]
    return request.model_copy(update={"contents": contents})
