"""Lets a web process begin only a few requests at a time, and urgent ones at once.

Python runs one thread at a time. So fifty requests that begin together end no sooner than they would in a line,
while each takes fifty times as long, and holds the database's lock fifty times as long.
"""

import asyncio
import threading
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

AT_ONCE = 2
# After this long a request is taken to be waiting for something, and others no longer wait for it.
PLACE_S = 0.1
URGENT_PLACE_S = 0.5
MAX_STANDSTILL_S = 2  # of the line, which urgent requests could otherwise hold up for ever

Ticket = asyncio.Future[None]


class Pacer:
    def __init__(self) -> None:
        self._line: deque[Ticket] = deque()
        self._ordinary: set[Ticket] = set()
        self._urgent: set[Ticket] = set()
        self._calm = threading.Event()
        self._calm.set()
        self._admitted = 0

    def give_way(self) -> None:
        """For a thread with much to do, between two pieces of it."""
        self._calm.wait(URGENT_PLACE_S)

    def _admit(self) -> None:
        while self._line and not self._urgent and len(self._ordinary) < AT_ONCE:
            if not (ticket := self._line.popleft()).cancelled():
                self._ordinary.add(ticket)
                self._admitted += 1
                ticket.set_result(None)

    def _leave(self, ticket: Ticket) -> None:
        ticket.cancel()
        self._ordinary.discard(ticket)
        self._urgent.discard(ticket)
        if not self._urgent:
            self._calm.set()
        self._admit()

    @asynccontextmanager
    async def place(self, *, urgent: bool) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        ticket = loop.create_future()
        try:
            if urgent:
                self._urgent.add(ticket)
                self._calm.clear()
            else:
                self._line.append(ticket)
                self._admit()
                seen = None
                while not ticket.done() and seen != self._admitted:
                    seen = self._admitted
                    await asyncio.wait([ticket], timeout=MAX_STANDSTILL_S)
            loop.call_later(URGENT_PLACE_S if urgent else PLACE_S, self._leave, ticket)
            yield
        finally:
            self._leave(ticket)


pacer = Pacer()
