"""ADK's models for the three protocols, on clients that leave time-outs and retries to `language_model`."""

import json
import os
from collections.abc import AsyncIterator
from functools import cache
from typing import Any

from django.conf import settings
from google.adk.models.base_llm import BaseLlm

from agent.governor.admission import UNREADABLE
from agent.model_choice import ModelChoice

NO_KEY = "none"  # the clients insist on a key, and a local server needs none


def _whole_object(text: str) -> str:
    """ADK reads broken arguments as none at all, and the tool would run. Marked, the governor refuses them."""
    try:
        if isinstance(json.loads(text or "{}"), dict):
            return text
    except (ValueError, RecursionError):
        pass
    return json.dumps({UNREADABLE: "not a JSON object"})


async def _checked_openai(stream: Any) -> AsyncIterator[Any]:
    """Passes the stream on, but each tool call only once all its pieces are in and checked."""
    held: dict[int, Any] = {}
    async with stream:
        async for chunk in stream:
            for choice in chunk.choices or []:
                for piece in choice.delta.tool_calls or []:
                    whole = held.setdefault(piece.index, piece)
                    if whole is not piece and piece.function:
                        whole.function.name = whole.function.name or piece.function.name
                        whole.function.arguments = (whole.function.arguments or "") + (
                            piece.function.arguments or ""
                        )
                choice.delta.tool_calls = None
                if choice.finish_reason:
                    choice.delta.tool_calls, held = list(held.values()), {}
                    for call in choice.delta.tool_calls:
                        call.function.arguments = _whole_object(call.function.arguments)
            yield chunk


async def _checked_anthropic(stream: Any) -> AsyncIterator[Any]:
    held = None
    async with stream:
        async for event in stream:
            if event.type == "content_block_delta" and event.delta.type == "input_json_delta":
                event.delta.partial_json = (
                    held.delta.partial_json if held else ""
                ) + event.delta.partial_json
                held = event
                continue
            if held:
                held.delta.partial_json = _whole_object(held.delta.partial_json)
                yield held
                held = None
            yield event


def _check_streams(resource: Any, check: Any) -> None:
    """Wraps this client's `create`, because ADK has no hook that sees a call's arguments before it parses them."""
    create = resource.create

    async def create_checked(**request: Any) -> Any:
        # ADK sends null for what it doesn't use, which strict servers refuse.
        return check(await create(**{key: value for key, value in request.items() if value is not None}))

    resource.create = create_checked


# Each client library takes a second or so to import, so only the chosen one is.


def _openai(name: str, options: dict[str, Any]) -> BaseLlm:
    import openai
    from google.adk.integrations.openai import OpenAILlm

    client = openai.AsyncOpenAI(**options)
    _check_streams(client.chat.completions, _checked_openai)
    return OpenAILlm(model=name, client=client)


def _anthropic(name: str, options: dict[str, Any]) -> BaseLlm:
    import anthropic
    from google.adk.models.anthropic_llm import AnthropicLlm

    url = options["base_url"] and options["base_url"].removesuffix("/v1")  # its client adds that itself
    client = anthropic.AsyncAnthropic(**options | {"base_url": url})
    _check_streams(client.messages, _checked_anthropic)
    return AnthropicLlm(model=name, client=client)


def _gemini(name: str, options: dict[str, Any]) -> BaseLlm:
    from google.adk.models.google_llm import Gemini
    from google.genai import Client, types

    http = types.HttpOptions(base_url=options["base_url"])
    return Gemini(model=name, client=Client(vertexai=False, api_key=options["api_key"], http_options=http))


@cache
def _model(pid: int, provider: str, name: str, key: str, url: str | None) -> BaseLlm:
    options = {"api_key": key, "base_url": url, "max_retries": 0, "timeout": None}
    return {"openai": _openai, "anthropic": _anthropic, "gemini": _gemini}[provider](name, options)


def model_for(choice: ModelChoice) -> BaseLlm:
    """One for the whole process, to be used on its one loop."""
    url = settings.AGENT_MODEL_URL or None
    return _model(os.getpid(), choice.provider, choice.name, choice.key or NO_KEY, url)
