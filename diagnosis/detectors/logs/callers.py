"""Faults that a caller brings about in the service that it calls, against the usual direction."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from diagnosis.anomalies import CLOCK_SLACK
from diagnosis.detectors.logs.errors import Reading, Symptom
from diagnosis.mechanisms import CREDENTIALS
from diagnosis.snapshot import Seen, Snapshot
from diagnosis.vocabulary import turns_a_login_away

JUST_BEFORE = timedelta(minutes=10)


@dataclass(frozen=True)
class Accusation:
    server: str
    caller: str
    witness: str  # whose log shows it
    symptom: Symptom


def accusations(snapshot: Snapshot, readings: Mapping[str, Reading]) -> Iterator[Accusation]:
    """One caller that floods a service, or whose login it refuses, is at fault. If several do, the service is."""
    made: dict[str, dict[str, Accusation]] = {name: {} for name in readings}
    for name, reading in readings.items():
        for symptom in reading.notable:
            for caller in symptom.accuses:
                made[name].setdefault(caller, Accusation(name, caller, name, symptom))
    for name, reading in readings.items():
        for symptom in reading.notable:
            for server in symptom.blames if symptom.mechanism is CREDENTIALS else ():
                made[server].setdefault(name, Accusation(server, name, name, symptom))
    provoked = set()
    for server, against in made.items():
        only, *others = against.values() or [None]
        if (
            only
            and not others
            and only.caller not in provoked
            and not _failed_first(only, snapshot, readings)
        ):
            provoked.add(server)
            yield only


def _failed_first(accusation: Accusation, snapshot: Snapshot, readings: Mapping[str, Reading]) -> bool:
    """Callers retry what fails, so a flood can as well be the effect of a fault as its cause."""
    began, server, caller = accusation.symptom.onset, accusation.server, accusation.caller
    own = [
        each.onset
        for each in readings[server].notable
        if (each.inward or each.mechanism) and not (each.accuses or turns_a_login_away(each.line))
    ]
    if not began or None in own:
        return bool(own)
    met = [each.onset for each in readings[caller].notable if server in each.blames]
    return (
        any(onset and onset <= began for onset in own)
        or any(onset and onset < began - CLOCK_SLACK for onset in met)
        or (
            _just_changed(snapshot.services[server], began)
            and not _just_changed(snapshot.services[caller], began)
        )
    )


def _just_changed(seen: Seen, began: datetime) -> bool:
    return any(began - JUST_BEFORE <= change.time <= began for change in seen.changes)
