"""The investigator as ADK sees it."""

from collections.abc import AsyncGenerator
from typing import Self

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from agent.investigator import answers
from agent.investigator.script import Call, Json, Step, advance
from agent.investigator.understanding import understand
from agent.models import Turn
from incidents import queries


def _results(parts: list[types.Part]) -> list[tuple[Call, Json]]:
    calls = {part.function_call.id: part.function_call for part in parts if part.function_call}
    return [
        (Call(made.name or "", made.args or {}), part.function_response.response or {})
        for part in parts
        if part.function_response and (made := calls.get(part.function_response.id))
    ]


class Investigator(BaseLlm):
    model: str = "builtin"
    services: list[str]  # the names that it can recognise in a message
    ended: Json | None  # the proposal whose ending this turn reports

    @classmethod
    def for_turn(cls, turn: Turn) -> Self:
        names = list(queries.services(turn.author).values_list("name", flat=True))
        return cls(services=names, ended=turn.resumes.result if turn.resumes else None)

    def _next_step(self, contents: list[types.Content]) -> Step:
        if self.ended:
            return Step([], answers.outcome(self.ended))
        parts = [(content.role, part) for content in contents for part in content.parts or []]
        last = max(index for index, (role, part) in enumerate(parts) if role == "user" and part.text)
        earlier = [part.text for _, part in parts[:last] if part.text]
        request = understand(parts[last][1].text or "", earlier, self.services)
        return advance(answers.reply_to(request), _results([part for _, part in parts[last:]]))

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        step = self._next_step(llm_request.contents)
        parts = [types.Part(text=step.text)] if step.text else []
        parts += [types.Part.from_function_call(name=call.tool, args=call.arguments) for call in step.calls]
        yield LlmResponse(content=types.Content(role="model", parts=parts))
