"""One call to a language model: streamed, with a time-out, and tried again when that may help."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import aclosing

from django.conf import settings
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt

from agent.model_choice import KEY_VARIABLES, ModelChoice
from agent.runtime import providers

logger = logging.getLogger(__name__)

MAX_RETRY_AFTER_S = 10
OnText = Callable[[str], None]


class ModelFailure(Exception):
    """Its text is ours, and completes a sentence that starts with the model's name."""

    def __init__(self, why: str, *, retryable: bool = False, retry_after_s: float = 0) -> None:
        super().__init__(why)
        self.retryable = retryable
        self.retry_after_s = retry_after_s


def _describe(error: Exception, choice: ModelChoice) -> ModelFailure:
    """A server's own words may quote the request, so they go to the log and no further."""
    logger.warning("%s failed: %s: %s", choice, type(error).__name__, error)
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    if not isinstance(status, int):
        return ModelFailure("could not be reached, or broke off (check AGENT_MODEL_URL)", retryable=True)
    if status in (401, 403):
        return ModelFailure(f"refused the key with HTTP {status} (check {KEY_VARIABLES[choice.provider][0]})")
    if status in (200, 408, 409, 429) or status >= 500:  # 200: an error in the middle of a stream
        after = str(getattr(getattr(error, "response", None), "headers", {}).get("retry-after", ""))
        wait = min(int(after), MAX_RETRY_AFTER_S) if after.isdecimal() else 0
        return ModelFailure(f"answered with an error (HTTP {status})", retryable=True, retry_after_s=wait)
    return ModelFailure(f"refused the request with HTTP {status} (check AGENT_MODEL and AGENT_MODEL_URL)")


async def _stream(model: BaseLlm, request: LlmRequest, on_text: OnText) -> LlmResponse:
    """The time-out counts silence, so a slow model that keeps talking is bounded only by the turn's own."""
    whole: list[LlmResponse] = []
    text = ""
    async with aclosing(model.generate_content_async(request, stream=True)) as responses:
        async with asyncio.timeout(settings.AGENT_MODEL_TIMEOUT_S) as silence:
            async for response in responses:
                silence.reschedule(asyncio.get_running_loop().time() + settings.AGENT_MODEL_TIMEOUT_S)
                if not response.partial:
                    whole.append(response)
                elif more := "".join(part.text or "" for part in parts_of(response) if not part.thought):
                    text += more
                    on_text(text)
    if not whole or not (whole[-1].finish_reason or whole[-1].error_code):
        raise ModelFailure("broke off in the middle of its answer", retryable=True)
    parts = [part for response in whole for part in parts_of(response)]
    if not any(part.function_call or ((part.text or "").strip() and not part.thought) for part in parts):
        raise ModelFailure("gave an empty answer", retryable=True)
    return LlmResponse(
        content=types.Content(role="model", parts=parts),
        usage_metadata=whole[-1].usage_metadata,
        finish_reason=whole[-1].finish_reason,
    )


def parts_of(response: LlmResponse) -> list[types.Part]:
    return (response.content.parts if response.content else None) or []


async def _attempt(choice: ModelChoice, request: LlmRequest, on_text: OnText) -> LlmResponse:
    try:
        return await _stream(providers.model_for(choice), request, on_text)
    except ModelFailure:
        raise
    except TimeoutError:
        # Not tried again: the person has waited long enough.
        raise ModelFailure(
            f"was silent for {settings.AGENT_MODEL_TIMEOUT_S:g} s (AGENT_MODEL_TIMEOUT_S)"
        ) from None
    except Exception as error:
        raise _describe(error, choice) from None


def _backoff(state: RetryCallState) -> float:
    asked: float = getattr(state.outcome and state.outcome.exception(), "retry_after_s", 0)
    return max(asked, settings.AGENT_RETRY_BACKOFF_S * 2.0 ** (state.attempt_number - 1))


async def ask(choice: ModelChoice, request: LlmRequest, on_text: OnText) -> LlmResponse:
    """`on_text` gets the whole text so far, which starts again with each attempt."""
    if not choice.key and not settings.AGENT_MODEL_URL:
        raise ModelFailure(f"has no key (set {KEY_VARIABLES[choice.provider][0]})")
    retrying = AsyncRetrying(
        retry=retry_if_exception(lambda error: isinstance(error, ModelFailure) and error.retryable),
        stop=stop_after_attempt(settings.AGENT_MAX_RETRIES + 1),
        wait=_backoff,
        reraise=True,
    )
    return await retrying(_attempt, choice, request, on_text)
