"""Chat completions, as the servers that are compatible with OpenAI's speak them."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

import openai
from google.adk.integrations.openai import OpenAILlm
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.utils.content_utils import SKIP_THOUGHT_SIGNATURE_VALIDATOR
from google.genai import types
from openai.types.chat.chat_completion_chunk import ChoiceDelta

from agent.runtime.providers.parts import arguments_in, as_object
from core.text import storable


@dataclass
class _Call:
    index: int | None
    id: str | None
    name: str = ""
    arguments: str = ""
    signature: str = ""

    def is_followed_by(self, piece: Any) -> bool:
        """Whether a piece with this call's index begins another call. Gemini gives them all the same index."""
        if not (self.name and piece.function and piece.function.name):
            return False
        if piece.id and self.id and piece.id != self.id:
            return True
        return bool(piece.function.arguments) and as_object(self.arguments) is not None

    def add(self, piece: Any) -> None:
        if piece.function:
            self.name = self.name or piece.function.name or ""
            self.arguments += piece.function.arguments or ""
        google = (getattr(piece, "extra_content", None) or {}).get("google") or {}
        self.signature = google.get("thought_signature") or self.signature

    def part(self) -> types.Part:
        call = types.FunctionCall(name=self.name, args=arguments_in(self.arguments))
        return types.Part(function_call=call, thought_signature=self.signature.encode() or None)


class _Completion:
    """What ADK takes for its client, for one request. ADK has no hook that sees a message or a chunk."""

    def __init__(self, client: openai.AsyncOpenAI, contents: list[types.Content]) -> None:
        self.chat = self.completions = self
        self.client = client
        self.replies = [content.parts or [] for content in contents if content.role == "model"]
        self.reasoning = ""
        self.calls: list[_Call] = []

    async def create(self, **request: Any) -> AsyncIterator[Any]:
        self._give_back_reasoning(request["model"].lower(), request["messages"])
        # ADK sends null for what it doesn't use, which strict servers refuse.
        given = {key: value for key, value in request.items() if value is not None}
        return self._text_of(await self.client.chat.completions.create(**given))

    def _give_back_reasoning(self, model: str, messages: list[dict[str, Any]]) -> None:
        """DeepSeek and Gemini want it on every reply, even one that they did not make. Others refuse the fields."""
        earlier = [part for reply in self.replies for part in reply]
        reasons = "deepseek" in model or any(part.thought for part in earlier)
        signs = "gemini" in model or any(part.thought_signature for part in earlier)
        sent = [message for message in messages if message["role"] == "assistant"]
        for message, reply in zip(sent, self.replies, strict=True):
            if reasons:
                message["reasoning_content"] = "".join(part.text or "" for part in reply if part.thought)
            if signs and (calls := [part for part in reply if part.function_call]):
                first = calls[0].thought_signature or SKIP_THOUGHT_SIGNATURE_VALIDATOR
                signatures = [first, *(part.thought_signature for part in calls[1:])]
                for call, signature in zip(message["tool_calls"], signatures, strict=True):
                    if signature:
                        call["extra_content"] = {"google": {"thought_signature": signature.decode()}}

    async def _text_of(self, stream: Any) -> AsyncIterator[Any]:
        """Keeps the reasoning and the calls, and passes on the rest."""
        async with stream:
            async for chunk in stream:
                for choice in chunk.choices or []:
                    choice.delta = choice.delta or ChoiceDelta()  # Azure's content filter sends none
                    self.reasoning += getattr(choice.delta, "reasoning_content", None) or ""
                    for piece in choice.delta.tool_calls or []:
                        self._call_of(piece).add(piece)
                    choice.delta.tool_calls = None
                yield chunk

    def _call_of(self, piece: Any) -> _Call:
        call = next((one for one in reversed(self.calls) if one.index == piece.index), None)
        if call is None or call.is_followed_by(piece):
            self.calls.append(call := _Call(piece.index, piece.id))
        return call

    def whole(self, text: types.Content | None) -> types.Content:
        thought = [types.Part(text=storable(self.reasoning), thought=True)] if self.reasoning else []
        said = (text.parts if text else None) or []
        return types.Content(role="model", parts=[*thought, *said, *(call.part() for call in self.calls)])


class ChatCompletions(BaseLlm):
    client: Any

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        completion: Any = _Completion(self.client, llm_request.contents)
        contents = [  # ADK would send a thought as part of the answer
            types.Content(role=one.role, parts=[part for part in one.parts or [] if not part.thought])
            for one in llm_request.contents
        ]
        model = OpenAILlm.model_construct(model=self.model, client=completion)
        request = llm_request.model_copy(update={"contents": contents})
        async with aclosing(model.generate_content_async(request, stream=True)) as responses:
            async for response in responses:
                if not response.partial:
                    response.content = completion.whole(response.content)
                yield response


def connect(name: str, options: dict[str, Any]) -> BaseLlm:
    return ChatCompletions(model=name, client=openai.AsyncOpenAI(**options))
