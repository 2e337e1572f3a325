"""ADK's session storage, on our own tables."""

from typing import Any, NoReturn

from asgiref.sync import sync_to_async
from google.adk.events import Event
from google.adk.sessions import BaseSessionService, Session

from agent.runtime.store import TurnStore


class ConversationSessions(BaseSessionService):
    """Serves the one conversation of one turn. ADK's `user_id` means nothing here: each turn has its author."""

    def __init__(self, store: TurnStore, events: list[Event]) -> None:
        self.store = store
        self.events = events

    async def get_session(
        self, *, app_name: str, user_id: str, session_id: str, config: Any = None
    ) -> Session:
        return Session(id=session_id, app_name=app_name, user_id=user_id, events=list(self.events))

    async def append_event(self, session: Session, event: Event) -> Event:
        event = await super().append_event(session, event)
        if not event.partial:
            await sync_to_async(self.store.append)(event)
            self.events.append(event)
        return event

    async def _not_ours(self, **session: Any) -> NoReturn:
        raise NotImplementedError("Conversations are made, listed and deleted by Seconder, not by ADK.")

    create_session = list_sessions = delete_session = _not_ours
