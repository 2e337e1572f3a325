"""Google's Gemini API."""

from collections.abc import AsyncGenerator
from typing import Any

import httpx2
from google.adk.models.base_llm import BaseLlm
from google.adk.models.google_llm import Gemini
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.utils.content_utils import SKIP_THOUGHT_SIGNATURE_VALIDATOR
from google.genai import Client, types


def _signed(content: types.Content) -> types.Content:
    """Gemini 3 refuses a reply whose first call has no signature, as one that it did not make has not."""
    parts = [part.model_copy() for part in content.parts or [] if part.thought_signature or not part.thought]
    if first := next((part for part in parts if part.function_call), None):
        first.thought_signature = first.thought_signature or SKIP_THOUGHT_SIGNATURE_VALIDATOR
    return types.Content(role=content.role, parts=parts)


class SignedGemini(Gemini):
    def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        request = llm_request.model_copy(update={"contents": list(map(_signed, llm_request.contents))})
        if "gemini" in self.model:  # or it would be silent while it thinks. Gemma refuses the option
            thinking = types.ThinkingConfig(include_thoughts=True)
            request.config = request.config.model_copy(update={"thinking_config": thinking})
        return super().generate_content_async(request, stream)


def connect(name: str, options: dict[str, Any]) -> BaseLlm:
    async def limit_silence(request: httpx2.Request) -> None:
        """The client's own `timeout` is also sent to the server, as a deadline for the whole answer."""
        request.extensions["timeout"] = httpx2.Timeout(options["timeout"]).as_dict()

    client = httpx2.AsyncClient(event_hooks={"request": [limit_silence]})
    http = types.HttpOptions(base_url=options["base_url"], httpx_async_client=client)
    return SignedGemini(
        model=name, client=Client(vertexai=False, api_key=options["api_key"], http_options=http)
    )
