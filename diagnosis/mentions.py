"""Which services a line names, and whether it holds them responsible."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from diagnosis import vocabulary

READ_CHARS = 1200
MAX_PARTS = 6

_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_FILLERS = ("service", "svc", "server", "srv", "api", "app")
_AS_CALLER = re.compile(
    r"(?i)((client|caller|source|src|origin|user|consumer|agent|role|principal|account)\w*"
    r"|(requests?|connections?|calls?|traffic|load|%) from|(held|blocked|overloaded|saturated) by)\W{1,4}$"
)
_AS_PATH = re.compile(r"(?<!/)/$")
_AS_TARGET = re.compile(
    r"(?i)(\b(upstream|downstream|dependency|dep|target|peer|host|backend|remote|callee)[\w.]*\W{1,4}|://)$"
)


def _parts(name: str) -> list[str]:
    return [part.lower() for part in _PART.findall(name)]


class Names:
    """Finds `order-db` in `order_db`, `OrderDbClient` and `order-db-0.prod.svc`."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = {"".join(_parts(name)): name for name in names}
        loose = defaultdict(set)
        for name in self._exact.values():
            parts = _parts(name)
            stem = "".join(parts[:-1] if len(parts) > 1 and parts[-1] in _FILLERS else parts)
            for ending in ("", "s", "service"):
                loose[stem.removesuffix("s") + ending].add(name)
        self._loose = {word: found.pop() for word, found in loose.items() if len(found) == 1}

    def find(self, text: str) -> Iterator[tuple[str, int, bool]]:
        """Each name, where it starts, and whether it is spelt in full. The longest wins."""
        found = list(_PART.finditer(text, 0, READ_CHARS))
        parts, place = [part[0].lower() for part in found], 0
        while place < len(parts):
            step, word, best = 1, "", None
            for length, part in enumerate(parts[place : place + MAX_PARTS], 1):
                word += part
                if name := self._exact.get(word) or self._loose.get(word):
                    in_full = word in self._exact or best == (name, found[place].start(), True)
                    step, best = length, (name, found[place].start(), in_full)
            if best:
                yield best
            place += step


@dataclass(frozen=True)
class Speaker:
    """The service whose words are being read."""

    name: str
    calls: frozenset[str]  # directly or not
    callers: frozenset[str]
    names: Names

    def blames(self, text: str) -> dict[str, float]:
        """How firmly, from 0 to 1, the text holds each other service responsible."""
        blamed: dict[str, float] = {}
        for name, start, in_full in self.names.find(text):
            if name != self.name and (firmness := self._firmness(name, text, start, in_full=in_full)):
                blamed[name] = max(firmness, blamed.get(name, 0))
        firmest = max(blamed.values(), default=0)
        return {name: firmness for name, firmness in blamed.items() if firmness == firmest}

    def accuses(self, text: str) -> frozenset[str]:
        """The callers that the text holds to be at fault."""
        if not vocabulary.faults_a_caller(text[:READ_CHARS]):
            return frozenset()
        return frozenset(
            name
            for name, start, in_full in self.names.find(text)
            if in_full and name != self.name and self._is_caller(name, text[max(0, start - 40) : start])
        )

    def _is_caller(self, name: str, before: str) -> bool:
        return name not in self.calls and (name in self.callers or bool(_AS_CALLER.search(before)))

    def _firmness(self, name: str, text: str, start: int, *, in_full: bool) -> float:
        before, text = text[max(0, start - 40) : start], text[:READ_CHARS]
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
