"""Shows an answer as it arrives."""

import asyncio
from contextlib import suppress
from typing import Self

from agent.runtime.loop import in_database
from agent.runtime.pseudonyms import Pseudonyms
from agent.runtime.store import TurnLost, TurnStore
from core.outages import OUTAGE
from core.text import storable
from masking import mask_secrets

EVERY_S = 0.1


class Draft:
    """Text is stored a moment after it arrives, with what has come meanwhile. The stream never waits for that."""

    def __init__(self, store: TurnStore, pseudonyms: dict[str, str]) -> None:
        self.store, self.pseudonyms = store, pseudonyms
        self.text = ""
        self._showing: asyncio.Task[None] | None = None

    def grow(self, text: str) -> None:
        self.text = text
        if self._showing is None or self._showing.done():
            self._showing = asyncio.create_task(self._show())

    async def _show(self) -> None:
        shown = None
        with suppress(TurnLost, *OUTAGE):  # the turn itself finds out
            while shown != self.text:
                await asyncio.sleep(EVERY_S)
                shown = self.text
                # On a copy: a pseudonym cut off at the end of the text must not be stored as an invented one.
                draft = Pseudonyms(dict(self.pseudonyms)).reveal(mask_secrets(storable(shown)))
                await in_database(self.store.show, draft=draft)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._showing:
            self._showing.cancel()
