"""The investigator as ADK sees it."""

from collections.abc import AsyncGenerator
from typing import Self

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from agent.investigator import answers, context, writes
from agent.investigator.script import Call, Json, Step, advance
from agent.investigator.understanding import Request, understand
from agent.models import Turn
from incidents import queries
from incidents.models import incident_number


def _results(parts: list[types.Part]) -> list[tuple[Call, Json]]:
    calls = {part.function_call.id: part.function_call for part in parts if part.function_call}
    return [
        (Call(made.name or "", made.args or {}), part.function_response.response or {})
        for part in parts
        if part.function_response and (made := calls.get(part.function_response.id))
    ]


class Investigator(BaseLlm):
    model: str = "builtin"
    request: Request | None = None
    report: str = ""  # of how a proposal ended, when that is what the turn is for

    @classmethod
    def for_turn(cls, turn: Turn) -> Self:
        names = list(queries.services(turn.viewer).values_list("name", flat=True))
        so_far = context.before(turn, names)
        if turn.resumes is None:
            return cls(request=understand(turn.text, names, so_far))
        unresolved = queries.open_incidents(turn.viewer).filter(number=incident_number(so_far.incident) or 0)
        incident = so_far.incident if unresolved.exists() else ""
        return cls(report=writes.outcome(turn.resumes.result, turn.resumes.tool, incident))

    def _next_step(self, contents: list[types.Content]) -> Step:
        if self.request is None:
            return Step([], self.report)
        parts = [(content.role, part) for content in contents for part in content.parts or []]
        last = max(index for index, (role, part) in enumerate(parts) if role == "user" and part.text)
        return advance(answers.reply_to(self.request), _results([part for _, part in parts[last:]]))

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        step = self._next_step(llm_request.contents)
        parts = [types.Part(text=step.text)] if step.text else []
        parts += [types.Part.from_function_call(name=call.tool, args=call.arguments) for call in step.calls]
        yield LlmResponse(content=types.Content(role="model", parts=parts))
