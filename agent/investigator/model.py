"""The investigator as ADK sees it."""

from collections.abc import AsyncGenerator, Callable
from dataclasses import replace
from functools import partial
from typing import Self

from django.utils import timezone
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from agent.chat.commands import command_in, spell
from agent.governor import controls
from agent.investigator import answers, commands, context, nearest, writes
from agent.investigator.phrases import offered_in
from agent.investigator.reading.orders import YES
from agent.investigator.script import Call, Json, Reply, Script, Step, advance, message, say
from agent.investigator.understanding import understand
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


def response_of(step: Step) -> LlmResponse:
    parts = [types.Part(text=step.text)] if step.text else []
    parts += [types.Part.from_function_call(name=call.tool, args=call.arguments) for call in step.calls]
    return LlmResponse(content=types.Content(role="model", parts=parts))


class Investigator(BaseLlm):
    model: str = "builtin"
    script: Callable[[], Script[Reply]]
    read_as: str = ""
    reports: bool = False  # how a proposal ended, which takes no call

    @classmethod
    def for_turn(cls, turn: Turn) -> Self:
        known = context.installation(turn)
        so_far = context.before(turn, known)
        if turn.resumes:
            unresolved = queries.open_incidents(turn.viewer).filter(
                number=incident_number(so_far.incident) or 0
            )
            said = writes.outcome(
                turn.resumes.result, turn.resumes.tool, so_far.incident if unresolved.exists() else ""
            )
            return cls(script=partial(say, Reply(said, [])), reports=True)
        text = so_far.offer if so_far.offer and YES.fullmatch(turn.text.lower()) else turn.text
        usable = partial(controls.usable, turn.author, turn.viewer)
        if command := command_in(text):
            with timezone.override(turn.zone):
                wanted = commands.prepare(command, so_far.page, usable())
            if isinstance(wanted, Reply):
                return cls(script=partial(say, wanted))
            spelt = spell(wanted.tool, **wanted.arguments)
            return cls(
                script=partial(commands.carry_out, wanted, known.services),
                read_as="" if spelt == turn.text else spelt,
            )
        request = replace(understand(text, known, so_far), asker=turn.author.username)
        if not request.intent:
            return cls(script=partial(say, nearest.not_understood(request, usable())))
        return cls(script=partial(answers.reply_to, request), read_as=request.shown)

    def _next_step(self, contents: list[types.Content]) -> Step:
        parts = [(content.role, part) for content in contents for part in content.parts or []]
        said = [index for index, (role, part) in enumerate(parts) if role == "user" and part.text]
        return advance(
            self.script(), [] if self.reports else _results([part for _, part in parts[said[-1] :]])
        )

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        step = self._next_step(llm_request.contents)
        response, offer = response_of(step), offered_in(step.text)
        buttons = [message(offer)] if offer else step.buttons
        response.custom_metadata = {
            "understood": step.understood,
            "read_as": self.read_as,
            "buttons": buttons,
        }
        yield response
