"""Finds out whether a language model can call a tool, which not every model and server can."""

from google.adk.models.llm_request import LlmRequest
from google.genai import types

from agent.model_choice import ModelChoice
from agent.runtime import language_model, loop
from integrations.errors import IntegrationError

TOOL = types.FunctionDeclaration(
    name="get_service_status",
    description="A service's health now.",
    parameters_json_schema={
        "type": "object",
        "properties": {"name": {"type": "string"}},
        "required": ["name"],
    },
)
QUESTION = "Call get_service_status for the service named checkout."


async def _calls_made(choice: ModelChoice) -> list[types.FunctionCall]:
    request = LlmRequest(
        model=choice.name,
        contents=[types.Content(role="user", parts=[types.Part(text=QUESTION)])],
        config=types.GenerateContentConfig(
            system_instruction="Answer by calling a tool.", tools=[types.Tool(function_declarations=[TOOL])]
        ),
    )
    response = await language_model.ask(choice, request, lambda text: None)
    return [part.function_call for part in language_model.parts_of(response) if part.function_call]


def check(choice: ModelChoice) -> str:
    """Says that it can, or raises IntegrationError with the cure."""
    try:
        made = loop.run(_calls_made(choice))
    except language_model.ModelFailure as failure:
        raise IntegrationError(f"{choice} {failure}.") from None
    if not any(call.name == TOOL.name and "name" in (call.args or {}) for call in made):
        raise IntegrationError(
            f"{choice} answered without a usable tool call. Choose a model that supports tools (AGENT_MODEL), "
            "and turn tool calling on in its server."
        )
    return f"{choice} called a tool when asked to."
