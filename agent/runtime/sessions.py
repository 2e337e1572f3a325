"""ADK's session storage, on our own tables."""

from typing import Any, NoReturn

from google.adk.events import Event
from google.adk.sessions import BaseSessionService, Session

from agent.runtime.loop import in_database
from agent.runtime.store import TurnStore

CONFIRMATION = "adk_request_confirmation"


def _is_half_a_pause(event: Event) -> bool:
    """ADK pauses with two events, in either order, and can resume from neither alone."""
    asks = any(call.name == CONFIRMATION for call in event.get_function_calls())
    return bool(event.actions.requested_tool_confirmations or (asks and event.long_running_tool_ids))


class ConversationSessions(BaseSessionService):
    """Serves the one conversation of one turn. ADK's `user_id` means nothing here: each turn has its author."""

    def __init__(self, store: TurnStore, events: list[Event]) -> None:
        self.store = store
        self.events = events
        self.unstored: list[Event] = []

    async def get_session(
        self, *, app_name: str, user_id: str, session_id: str, config: Any = None
    ) -> Session:
        return Session(id=session_id, app_name=app_name, user_id=user_id, events=list(self.events))

    async def append_event(self, session: Session, event: Event) -> Event:
        event = await super().append_event(session, event)
        # An error event holds an exception's raw text, which may be anything. The exception itself follows.
        if event.partial or event.error_code or event.error_message:
            return event
        self.unstored.append(event)
        if not _is_half_a_pause(event) or len(self.unstored) == 2:
            await in_database(self.store.append, *self.unstored)
            self.events += self.unstored
            self.unstored = []
        return event

    async def _not_ours(self, **session: Any) -> NoReturn:
        raise NotImplementedError("Conversations are made, listed and deleted by Seconder, not by ADK.")

    create_session = list_sessions = delete_session = _not_ours
