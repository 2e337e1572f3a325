"""OpenAI's Responses API. Its current models take tools through no other."""

import json
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any

import openai
from google.adk.integrations.openai import OpenAIResponsesLlm
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse

from agent.runtime.providers.parts import arguments_in, with_results_as_text


class _Checked:
    """What ADK takes for its client. ADK has no hook that sees an event."""

    def __init__(self, client: openai.AsyncOpenAI) -> None:
        self.responses = self
        self.client = client

    async def create(self, **request: Any) -> AsyncIterator[Any]:
        return self._events(await self.client.responses.create(**request))

    async def _events(self, stream: Any) -> AsyncIterator[Any]:
        """The text as it comes, and the whole reply. Calls are read from that alone."""
        whole = None
        async with stream:
            async for event in stream:
                if event.type == "response.output_text.delta":
                    yield event
                elif event.type in ("response.completed", "response.incomplete"):
                    whole = event
                elif event.type in ("response.failed", "error"):
                    error = event if event.type == "error" else event.response.error
                    raise openai.APIError(error.message, stream.response.request, body=error.to_dict())
        if whole is None:  # ADK would take the text so far for the whole answer
            raise EOFError("the stream ended in the middle of the answer")
        for item in whole.response.output:
            if item.type == "function_call":
                item.arguments = json.dumps(arguments_in(item.arguments))
        yield whole


class Responses(OpenAIResponsesLlm):
    def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        return super().generate_content_async(with_results_as_text(llm_request), stream)


def connect(name: str, options: dict[str, Any]) -> BaseLlm:
    client: Any = _Checked(openai.AsyncOpenAI(**options))
    # Unless told not to, OpenAI keeps each request and reply for its dashboard.
    return Responses.model_construct(model=name, client=client, store=False, include_response_metadata=False)
