"""A running turn's writes. Each is refused once the turn has been stopped, or given to another worker."""

from typing import Any

from django.db import transaction
from google.adk.events import Event as AdkEvent

from agent import queries
from agent.models import Answer, Conversation, Event, Turn
from core import live, work


class TurnLost(Exception):
    pass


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

    def history(self) -> list[AdkEvent]:
        rows = Event.objects.filter(turn__conversation=self.turn.conversation_id).order_by("id")
        return [AdkEvent.model_validate_json(text) for text in rows.values_list("json", flat=True)]

    def own_last_event(self) -> AdkEvent | None:
        row = self.turn.events.order_by("id").last()
        return AdkEvent.model_validate_json(row.json) if row else None

    def append(self, event: AdkEvent) -> None:
        """Stores an event, with what the agent said in it and what that cost, all or none."""
        parts = (event.content.parts if event.content else None) or []
        said = "".join(part.text or "" for part in parts if not part.thought).strip()
        turn, usage = self.turn, event.usage_metadata
        with transaction.atomic():
            self.update(
                draft="",
                model_calls=turn.model_calls,
                input_tokens=turn.input_tokens + ((usage and usage.prompt_token_count) or 0),
                output_tokens=turn.output_tokens
                + ((usage and usage.candidates_token_count) or 0)
                + ((usage and usage.thoughts_token_count) or 0),
            )
            Event.objects.create(turn=turn, json=event.model_dump_json(exclude_none=True))
            if said and event.author != "user":
                model = (event.custom_metadata or {})["model"]
                made = queries.calls(turn.conversation_id).count()
                Answer.objects.create(turn=turn, text=said, model=model, calls_before=made)
                live.announce(turn.topic)

    def keep_stand_ins(self, known: dict[str, str]) -> None:
        Conversation.objects.filter(pk=self.turn.conversation_id).update(stand_ins=known)
