"""A running turn's writes. Each is refused once the turn has been stopped, or given to another worker."""

from typing import Any

from django.db import transaction
from google.adk.events import Event as AdkEvent
from google.genai import types

from agent.checking.gathering import gather
from agent.checking.warnings import check
from agent.models import Answer, Conversation, Event, Turn
from core import metrics
from core.jobs import work
from core.web import live


class TurnLost(Exception):
    pass


def _written(usage: types.GenerateContentResponseUsageMetadata) -> int:
    """Some servers count reasoning within the answer's tokens, and some beside them. The total has it once."""
    answer = usage.candidates_token_count or 0
    if usage.total_token_count:
        return max(answer, usage.total_token_count - (usage.prompt_token_count or 0))
    return answer + (usage.thoughts_token_count or 0)


class TurnStore:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn

    def update(self, **fields: Any) -> None:
        if not work.held(self.turn).update(**fields):
            raise TurnLost
        for name, value in fields.items():
            setattr(self.turn, name, value)

    def show(self, **fields: Any) -> None:
        with transaction.atomic():
            self.update(**fields)
            live.announce(self.turn.topic)

    def is_held(self) -> bool:
        return work.held(self.turn).exists()

    def history(self) -> tuple[list[AdkEvent], AdkEvent | None]:
        """The conversation's events, and the last of this turn's own."""
        rows = Event.objects.filter(turn__conversation=self.turn.conversation_id).order_by("id")
        events = [
            (turn, AdkEvent.model_validate_json(text)) for turn, text in rows.values_list("turn", "json")
        ]
        own = [event for turn, event in events if turn == self.turn.pk]
        return [event for _, event in events], own[-1] if own else None

    def _answer_in(self, event: AdkEvent) -> Answer | None:
        parts = (event.content.parts if event.content else None) or []
        said = "".join(part.text or "" for part in parts if not part.thought).strip()
        if not said or event.author == "user":
            return None
        records = gather(self.turn, [call.name or "" for call in event.get_function_calls()])
        return Answer(
            turn=self.turn,
            text=said,
            warnings=check(said, records),
            calls_before=len(records.results),
            **(event.custom_metadata or {}),
        )

    def append(self, *events: AdkEvent) -> None:
        """Stores events, with what the agent said in them and what that cost, all or none."""
        turn = self.turn
        answers = list(filter(None, map(self._answer_in, events)))  # checked before any lock is taken
        used = [event.usage_metadata for event in events if event.usage_metadata]
        read = sum(usage.prompt_token_count or 0 for usage in used)
        written = sum(map(_written, used))
        with transaction.atomic():
            self.update(
                draft="",
                model_calls=turn.model_calls,
                input_tokens=turn.input_tokens + read,
                output_tokens=turn.output_tokens + written,
            )
            metrics.TOKENS.add("input", amount=read)
            metrics.TOKENS.add("output", amount=written)
            for event in events:
                Event.objects.create(turn=turn, json=event.model_dump_json(exclude_none=True))
            for answer in answers:
                answer.save()
            if answers and not events[-1].is_final_response():  # the turn's end is announced in a moment
                live.announce(turn.topic)

    def keep_pseudonyms(self, known: dict[str, str]) -> None:
        Conversation.objects.filter(pk=self.turn.conversation_id).update(pseudonyms=known)
