"""Anthropic's Messages API."""

import json
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any

import anthropic
from google.adk.agents.context_cache_config import ContextCacheConfig
from google.adk.models.anthropic_llm import AnthropicLlm
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse

from agent.runtime.providers.parts import arguments_in, with_results_as_text

# A thinking block is bound to all that came before it. Compaction, or a change to the tools, breaks that
# bond, and without this every later request of the conversation would be refused.
DROP_STALE_THINKING = {
    "thinking": {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}},
    "extra_headers": {"anthropic-beta": "thinking-binding-controls-2026-08-01"},
}


class _Checked:
    """What ADK takes for its client. ADK has no hook that sees a call's arguments before it parses them."""

    def __init__(self, client: anthropic.AsyncAnthropic) -> None:
        self.messages = self
        self.client = client

    async def create(self, **request: Any) -> AsyncIterator[Any]:
        blocks = {block["type"] for message in request["messages"] for block in message["content"]}
        # Only for a model that has thought unasked: older ones refuse `adaptive`.
        if blocks & {"thinking", "redacted_thinking"}:
            request |= DROP_STALE_THINKING
        return self._events(await self.client.messages.create(**request))

    async def _events(self, stream: Any) -> AsyncIterator[Any]:
        held = None
        async with stream:
            async for event in stream:
                if event.type == "content_block_delta" and event.delta.type == "input_json_delta":
                    before = held.delta.partial_json if held else ""
                    event.delta.partial_json = before + event.delta.partial_json
                    held = event
                    continue
                if held:
                    held.delta.partial_json = json.dumps(arguments_in(held.delta.partial_json))
                    yield held
                    held = None
                yield event


class Claude(AnthropicLlm):
    def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        request = with_results_as_text(llm_request)
        request.cache_config = ContextCacheConfig()  # Claude caches only what is marked
        return super().generate_content_async(request, stream)


def connect(name: str, options: dict[str, Any]) -> BaseLlm:
    url = options["base_url"] and options["base_url"].removesuffix("/v1")  # its client adds that itself
    client: Any = _Checked(anthropic.AsyncAnthropic(**options | {"base_url": url}))
    return Claude.model_construct(model=name, client=client)
