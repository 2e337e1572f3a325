"""A store's error text that turns up in its callers' logs belongs to the store."""

import re
from collections.abc import Mapping
from functools import lru_cache

from diagnosis.detectors.addresses import Directory
from diagnosis.detectors.logs.errors import Reading, Symptom
from diagnosis.snapshot import Snapshot

RUN = 5  # so many words in a row are no coincidence

_WORD = re.compile(r"[a-z]{2,}")


def attribute(snapshot: Snapshot, directory: Directory, readings: Mapping[str, Reading]) -> None:
    """Only a service that calls nothing counts as a store: two programs on one framework word their errors alike."""
    said = {name: its.notable for name, its in readings.items() if its.notable and not snapshot.calls[name]}
    by_name = {name for names in directory.stores.values() for name in names}
    for name, reading in readings.items():
        called = snapshot.calls[name]
        for symptom in reading.notable if name not in by_name else ():
            if symptom.blames:
                continue
            stores = [each for each in called if any(_quotes(symptom, one) for one in said.get(each, ()))]
            if not stores and symptom.mechanism and symptom.mechanism.of_store:
                alike = (each for each in [*called, *sorted(by_name)] if each in said)
                stores = [
                    each for each in alike if any(one.mechanism is symptom.mechanism for one in said[each])
                ]
            if not stores and not called:  # with no dependency declared, only a whole message will do
                stores = [
                    each
                    for each, its in said.items()
                    if each != name and any(_repeats(symptom, one) for one in its)
                ]
            if stores:
                symptom.blames, symptom.inward = {stores[0]: 1}, False


@lru_cache(maxsize=2000)
def _runs(text: str) -> frozenset[tuple[str, ...]]:
    words = _WORD.findall(text.lower())
    return frozenset(tuple(words[place : place + RUN]) for place in range(len(words) - RUN + 1))


def _quotes(caller: Symptom, store: Symptom) -> bool:
    """The very same message is each one's own, as when two disks fill. An echo stands among other words."""
    return (
        store.inward and caller.message != store.message and bool(_runs(store.message) & _runs(caller.words))
    )


def _repeats(caller: Symptom, store: Symptom) -> bool:
    return store.inward and set() < _runs(store.message) < _runs(caller.message)
