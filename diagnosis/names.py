"""Finds the names of services in a text, however they are spelt."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

READ_CHARS = 1200
MAX_PARTS = 6

_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_FILLERS = ("service", "svc", "server", "srv", "api", "app")
_FILLER = re.compile(r"(?<=..)(service|svc|server)$")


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
            stem = _FILLER.sub("", stem).removesuffix("s")
            for word in (stem, f"{stem}s", f"{stem}service", re.sub("y$", "ies", stem)):
                loose[word].add(name)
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
