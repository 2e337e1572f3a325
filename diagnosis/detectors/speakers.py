"""Whom a service's words hold responsible."""

import re
from functools import cached_property

from diagnosis import vocabulary
from diagnosis.detectors.addresses import Directory
from diagnosis.names import READ_CHARS
from diagnosis.snapshot import Snapshot

_AS_CALLER = re.compile(
    r"(?i)((client|caller|source|src|origin|user|consumer|agent|role|principal|account)\w*"
    r"|(requests?|connections?|calls?|traffic|load|%) from|(held|blocked|overloaded|saturated) by)\W{1,4}$"
)
_AS_PATH = re.compile(r"(?<!/)/$")
_AS_TARGET = re.compile(
    r"(?i)(\b(upstream|downstream|dependency|dep|target|peer|host|backend|remote|callee)[\w.]*\W{1,4}|://)$"
)


class Speaker:
    """The service whose words are being read."""

    def __init__(self, name: str, snapshot: Snapshot, directory: Directory) -> None:
        self.name, self.snapshot, self.directory = name, snapshot, directory

    @cached_property
    def calls(self) -> frozenset[str]:
        """Directly or not."""
        return frozenset(self.snapshot.below(self.name))

    @cached_property
    def callers(self) -> frozenset[str]:
        return frozenset(self.snapshot.above(self.name))

    def blames(self, text: str) -> dict[str, float]:
        """How firmly, from 0 to 1, the text holds each other service responsible."""
        text = text[:READ_CHARS]
        blamed: dict[str, float] = {}
        for name, start, in_full in self.snapshot.names.find(text):
            if name != self.name and (firmness := self._firmness(name, text, start, in_full=in_full)):
                blamed[name] = max(firmness, blamed.get(name, 0))
        if max(blamed.values(), default=0) < 1 and (meant := self._by_address(text.lower())):
            meant = meant & set(blamed) or meant
            return dict.fromkeys(sorted(meant), 1 if len(meant) == 1 else 0.7)
        firmest = max(blamed.values(), default=0)
        return {name: firmness for name, firmness in blamed.items() if firmness == firmest}

    def _by_address(self, text: str) -> set[str]:
        if declared := self.directory.declared(text) - self.callers - {self.name}:
            return declared
        by_port = self.directory.by_port(text) if vocabulary.about_a_call(text) else set()
        meant = by_port & self.calls or self.directory.by_client(text) & self.calls
        return meant if self._relayed(text) else meant & set(self.snapshot.calls[self.name]) or meant

    def _relayed(self, text: str) -> bool:
        """An error that passed through several services is wrapped by each."""
        return text.count("rpc error") > 1

    def misdirected(self, text: str) -> str | None:
        """The service that asked for a misspelt host: this one, or the one whose error it repeats."""
        lowered = text[:READ_CHARS].lower()
        if not (meant := self.directory.misspelt(lowered)):
            return None
        if not self._relayed(lowered):
            return self.name
        return next((name for name in self.snapshot.callers[meant] if name in self.calls), None)

    def accuses(self, text: str) -> frozenset[str]:
        """The callers that the text holds to be at fault."""
        if not vocabulary.faults_a_caller(text[:READ_CHARS]):
            return frozenset()
        return frozenset(
            name
            for name, start, in_full in self.snapshot.names.find(text)
            if in_full and name != self.name and self._is_caller(name, text[max(0, start - 40) : start])
        )

    def _is_caller(self, name: str, before: str) -> bool:
        return name not in self.calls and (name in self.callers or bool(_AS_CALLER.search(before)))

    def _firmness(self, name: str, text: str, start: int, *, in_full: bool) -> float:
        before = text[max(0, start - 40) : start]
        if self._is_caller(name, before):
            return 0
        if _AS_TARGET.search(before):
            return 1
        known, call = name in self.calls, vocabulary.about_a_call(text)
        if _AS_PATH.search(before):
            return 0.5 if known and call else 0
        if known:
            return (1 if call else 0.6) * (1 if in_full else 0.8)
        return (0.9 if call else 0.4) if in_full else (0.5 if call else 0)
