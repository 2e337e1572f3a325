"""One call to a language model: streamed, with a time-out, and tried again when that may help."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import aclosing, suppress

from django.conf import settings
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt

from agent.model_choice import KEY_VARIABLES, ModelChoice
from agent.runtime import providers
from integrations.excerpts import one_line
from masking import mask_secrets

logger = logging.getLogger(__name__)

MAX_RETRY_AFTER_S = 10
MAX_QUOTED = 400
OnText = Callable[[str], None]


class ModelFailure(Exception):
    """Its text is fit to show, and completes a sentence that starts with the model's name."""

    def __init__(self, why: str, *, retryable: bool = False, retry_after_s: float = 0) -> None:
        super().__init__(why)
        self.retryable = retryable
        self.retry_after_s = retry_after_s


def _quoted(said: object, choice: ModelChoice) -> str:
    """A server's own words, which may repeat the key or a part of the request."""
    text = str(said).replace(choice.key, "[key]") if choice.key else str(said)
    return f"“{one_line(mask_secrets(text), MAX_QUOTED)}”"


def _message_in(body: object) -> object:
    """Servers nest it in several ways: `{"error": {"message": …}}`, `[{"error": …}]`, `{"detail": …}`."""
    if isinstance(body, list) and body:
        return _message_in(body[0])
    if isinstance(body, dict) and (inner := body.get("error") or body.get("message") or body.get("detail")):
        return _message_in(inner)
    return body


def _describe(error: Exception, choice: ModelChoice) -> ModelFailure:
    if "Timeout" in type(error).__name__:  # each client has a class of its own
        # Not tried again: the person has waited long enough.
        return ModelFailure(f"was silent for {settings.AGENT_MODEL_TIMEOUT_S:g} s (AGENT_MODEL_TIMEOUT_S)")
    body = getattr(error, "body", None) or getattr(error, "details", None)
    said = _quoted(_message_in(body) if body else error.__cause__ or error, choice)
    logger.warning("%s failed: %s: %s", choice, type(error).__name__, said)
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    if not isinstance(status, int) or status == 200:
        if body:
            return ModelFailure(f"broke off with an error: {said}", retryable=True)
        return ModelFailure(
            f"could not be reached, or broke off (check AGENT_MODEL_URL): {said}", retryable=True
        )
    if status in (408, 409, 429) or status >= 500:
        after = str(getattr(getattr(error, "response", None), "headers", {}).get("retry-after", ""))
        wait = min(int(after), MAX_RETRY_AFTER_S) if after.isdecimal() else 0
        why = f"answered with an error (HTTP {status}): {said}"
        return ModelFailure(why, retryable=True, retry_after_s=wait)
    setting = {401: KEY_VARIABLES[choice.provider][0], 404: "AGENT_MODEL and AGENT_MODEL_URL"}.get(status)
    hint = f"; check {setting}" if setting else ""
    return ModelFailure(f"refused the request (HTTP {status}{hint}): {said}")


def _why_empty(last: LlmResponse, choice: ModelChoice) -> ModelFailure:
    if last.finish_reason == types.FinishReason.MAX_TOKENS:
        limit = f"{settings.AGENT_MAX_OUTPUT_TOKENS:,} tokens (AGENT_MAX_OUTPUT_TOKENS)"
        return ModelFailure(f"reached its limit of {limit} before it answered")
    if last.error_code:  # such as a content filter's
        said = _quoted(last.error_message or getattr(last.error_code, "value", last.error_code), choice)
        return ModelFailure(f"gave no answer: {said}", retryable=True)
    return ModelFailure("gave an empty answer", retryable=True)


async def _stream(choice: ModelChoice, request: LlmRequest, on_text: OnText) -> LlmResponse:
    whole: list[LlmResponse] = []
    text = ""
    model = providers.model_for(choice)
    async with aclosing(model.generate_content_async(request, stream=True)) as responses:
        async for response in responses:
            if not response.partial:
                whole.append(response)
            elif more := "".join(part.text or "" for part in parts_of(response) if not part.thought):
                text += more
                on_text(text)
    if not whole or not (whole[-1].finish_reason or whole[-1].error_code):
        raise ModelFailure("broke off in the middle of its answer", retryable=True)
    parts = [part for response in whole for part in parts_of(response)]
    if not any(part.function_call or ((part.text or "").strip() and not part.thought) for part in parts):
        raise _why_empty(whole[-1], choice)
    return LlmResponse(
        content=types.Content(role="model", parts=parts),
        usage_metadata=whole[-1].usage_metadata,
        finish_reason=whole[-1].finish_reason,
    )


def parts_of(response: LlmResponse) -> list[types.Part]:
    return (response.content.parts if response.content else None) or []


async def _attempt(choice: ModelChoice, request: LlmRequest, on_text: OnText) -> LlmResponse:
    try:
        return await _stream(choice, request, on_text)
    except ModelFailure:
        raise
    except Exception as error:
        raise _describe(error, choice) from None


def _backoff(state: RetryCallState) -> float:
    asked: float = getattr(state.outcome and state.outcome.exception(), "retry_after_s", 0)
    return max(asked, settings.AGENT_RETRY_BACKOFF_S * 2.0 ** (state.attempt_number - 1))


async def ask(choice: ModelChoice, request: LlmRequest, on_text: OnText, deadline: float) -> LlmResponse:
    """`on_text` gets the whole text so far, which starts again with each attempt. `deadline` is the loop's time."""
    if not choice.key and not settings.AGENT_MODEL_URL:
        raise ModelFailure(f"has no key (set {KEY_VARIABLES[choice.provider][0]})")
    retrying = AsyncRetrying(
        retry=retry_if_exception(lambda error: isinstance(error, ModelFailure) and error.retryable),
        stop=stop_after_attempt(settings.AGENT_MAX_RETRIES + 1),
        wait=_backoff,
        reraise=True,
    )
    config = request.config.model_copy(update={"max_output_tokens": settings.AGENT_MAX_OUTPUT_TOKENS})
    request = request.model_copy(update={"model": choice.name, "config": config})
    with suppress(TimeoutError):
        if asyncio.get_running_loop().time() < deadline:
            async with asyncio.timeout_at(deadline):
                return await retrying(_attempt, choice, request, on_text)
    raise ModelFailure(f"used up the turn's {settings.AGENT_TURN_TIMEOUT_S:g} s (AGENT_TURN_TIMEOUT_S)")
