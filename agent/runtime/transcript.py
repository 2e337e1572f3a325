"""A conversation's events, as a language model is shown them. What it has been sent does not change later.

ADK's own view puts a proposal's outcome in the place of its first result, and cuts off all that was said while
it waited. That hides "do not resolve it" from the model, spoils a provider's cache, and voids Claude's thinking.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from google.adk.events import Event
from google.genai import types

from agent.runtime.sessions import CONFIRMATION

OUTCOME_NOTE = (
    "(A proposal from earlier has ended. Its call is shown again with the outcome, and was made once.)"
)


@dataclass
class _Message:
    role: str | None
    parts: list[types.Part]
    results: dict[str | None, types.FunctionResponse] = field(default_factory=dict)  # by their call's id

    def contents(self) -> list[types.Content]:
        """Without a call that has no result, as after Stop: a provider would refuse it."""
        parts = [one for one in self.parts if not one.function_call or one.function_call.id in self.results]
        if not any(part.function_call or (part.text and not part.thought) for part in parts):
            return []
        results = [
            types.Part(function_response=self.results[part.function_call.id])
            for part in parts
            if part.function_call
        ]
        both = [types.Content(role=self.role, parts=parts), types.Content(role="user", parts=results)]
        return both if results else both[:1]


def _parts(event: Event, model: str) -> list[types.Part]:
    """Without ADK's confirmations. Thoughts and their signatures go only to the model that made them."""
    own = (event.custom_metadata or {}).get("model") == model
    return [
        part if own else part.model_copy(update={"thought_signature": None})
        for part in (event.content.parts if event.content else None) or []
        if (own or not part.thought)
        and getattr(part.function_call or part.function_response, "name", None) != CONFIRMATION
    ]


def _repeated(call: types.FunctionCall, result: types.FunctionResponse, place: int) -> _Message:
    """An outcome holds a program's output, so it must reach the model as a result, and not as the user's words."""
    again = {"id": f"{call.id}_{place}"}
    parts = [types.Part(function_call=call.model_copy(update=again))]
    return _Message("model", parts, {again["id"]: result.model_copy(update=again)})


def contents_for(model: str, events: Iterable[Event]) -> list[types.Content]:
    messages: list[_Message] = []
    made: dict[str | None, tuple[_Message, types.FunctionCall]] = {}
    latest: dict[str | None, types.FunctionResponse] = {}
    for event in events:
        parts = _parts(event, model)
        results = [part.function_response for part in parts if part.function_response]
        if event.content and parts and not results:
            messages.append(message := _Message(event.content.role, parts))
            made |= {one.function_call.id: (message, one.function_call) for one in parts if one.function_call}
        for result in results:
            message, call = made[result.id]
            if message is messages[-1] or result.id not in message.results:
                message.results[result.id] = result
            elif result != latest[result.id]:
                note = _Message("user", [types.Part(text=OUTCOME_NOTE)])
                messages += note, _repeated(call, result, len(messages))
            latest[result.id] = result
    return [content for message in messages for content in message.contents()]
