"""Finds out whether a language model can do a turn's work: call a tool, and read a conversation of full length."""

import asyncio

from django.conf import settings
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from agent import prompt
from agent.governor.admission import UNREADABLE
from agent.model_choice import ModelChoice
from agent.runtime import compaction, language_model, loop
from agent.runtime.tools import declaration
from agent.tools import registry
from integrations.errors import IntegrationError

QUESTION = "Call get_service_status for the service named checkout."
FILLER_TOKENS = 500  # in each of the earlier messages. A server that cuts leaves out whole messages
FILLER = "the log was all new " * (FILLER_TOKENS // 5)  # each word is a token to any model
FEWEST_TOKENS = 500  # the instruction and the tools take more, so a smaller count is not a true one


def _said(role: str, text: str) -> types.Content:
    return types.Content(role=role, parts=[types.Part(text=text)])


async def _ask(choice: ModelChoice, request: LlmRequest, when: str = "") -> LlmResponse:
    deadline = asyncio.get_running_loop().time() + settings.AGENT_TURN_TIMEOUT_S
    try:
        return await language_model.ask(choice, request, lambda text: None, deadline)
    except language_model.ModelFailure as failure:
        raise IntegrationError(f"{when}{choice} {failure}.") from None


def _results_for(reply: list[types.Part], choice: ModelChoice) -> types.Content:
    calls = [part.function_call for part in reply if part.function_call]
    if not any(call.name in registry.tools and UNREADABLE not in (call.args or {}) for call in calls):
        raise IntegrationError(
            f"{choice} answered without a usable tool call. Choose a model that supports tools (AGENT_MODEL), "
            "and turn tool calling on in its server."
        )
    results = []
    for number, call in enumerate(calls, 1):
        call.id = f"call_{number}"
        result = types.FunctionResponse(id=call.id, name=call.name, response={"status": "operational"})
        results.append(types.Part(function_response=result))
    return types.Content(role="user", parts=results)


async def _check(choice: ModelChoice) -> str:
    tools = types.Tool(function_declarations=[declaration(one) for _, one in sorted(registry.tools.items())])
    config = types.GenerateContentConfig(system_instruction=prompt.INSTRUCTION, tools=[tools])
    request = LlmRequest(contents=[_said("user", QUESTION)], config=config)
    reply = language_model.parts_of(await _ask(choice, request))
    request.contents += types.Content(role="model", parts=reply), _results_for(reply, choice)

    count = max(compaction.room_in(request) // compaction.BYTES_PER_TOKEN // FILLER_TOKENS, 0)
    request.contents[:0] = [_said("user", FILLER), _said("model", "Noted.")] * count
    size = f"a conversation of about {settings.AGENT_CONTEXT_TOKENS:,} tokens (AGENT_CONTEXT_TOKENS)"
    usage = (await _ask(choice, request, f"Given {size}, ")).usage_metadata
    read = (usage.prompt_token_count if usage else 0) or 0
    if read < FEWEST_TOKENS:
        return f"{choice} called a tool, and took {size}. Its server does not say how much of that it read."
    if read < count * FILLER_TOKENS:
        raise IntegrationError(
            f"Given {size}, {choice} read only {read:,}: its server cuts a long request without saying so. "
            "Give it a larger window (in Ollama, OLLAMA_CONTEXT_LENGTH), or lower AGENT_CONTEXT_TOKENS."
        )
    return f"{choice} called a tool, and read {size}."


def check(choice: ModelChoice) -> str:
    """Says that it can, or raises IntegrationError with the cure."""
    return loop.run(_check(choice))
