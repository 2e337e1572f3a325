"""Finds faults that a caller brings about in the service that it calls, against the usual direction."""

from datetime import datetime, timedelta

from diagnosis.findings import CLOCK_SLACK, Findings
from diagnosis.symptoms import Symptom
from diagnosis.vocabulary import CREDENTIALS, OVERLOADING, turns_a_login_away

SINGLED_OUT = 0.65
JUST_BEFORE = timedelta(minutes=10)


def blame_callers(found: dict[str, Findings]) -> None:
    """One caller that floods a service, or whose login it refuses, is at fault. If several do, the service is."""
    for server in found.values():
        accusations = _accusations(server, found)
        if len(accusations) != 1:
            continue
        [(name, (witness, accusation))] = accusations.items()
        caller = found.get(name)
        if caller and not caller.provoked_by and not _failed_first(server, caller, accusation):
            _move_blame(server, caller, witness, accusation)


def _accusations(server: Findings, found: dict[str, Findings]) -> dict[str, tuple[Findings, Symptom]]:
    """By caller: the service whose log accuses it, and the line that does."""
    accusations: dict[str, tuple[Findings, Symptom]] = {}
    for symptom in server.notable:
        for name in symptom.accuses:
            accusations.setdefault(name, (server, symptom))
    for name, caller in found.items():
        blame = caller.blames.get(server.name)
        if blame and blame.symptom and blame.symptom.mechanism is CREDENTIALS:
            accusations.setdefault(name, (caller, blame.symptom))
    return accusations


def _failed_first(server: Findings, caller: Findings, accusation: Symptom) -> bool:
    """Callers retry what fails, so a flood can as well be the effect of a fault as its cause."""
    began, name = accusation.onset, server.name
    own = [
        each.onset
        for each in server.notable
        if (each.inward or each.mechanism) and not (each.accuses or turns_a_login_away(each.line))
    ]
    if not began or None in own:
        return bool(own)
    met = [each.onset for each in caller.notable if name in each.blames]
    return (
        any(onset and onset <= began for onset in own)
        or any(onset and onset < began - CLOCK_SLACK for onset in met)
        or (_just_changed(server, began) and not _just_changed(caller, began))
    )


def _just_changed(found: Findings, began: datetime) -> bool:
    return any(began - JUST_BEFORE <= change.time <= began for change in found.suspect.changes)


def _move_blame(server: Findings, caller: Findings, witness: Findings, accusation: Symptom) -> None:
    name = server.name
    server.provoked_by = caller.name
    caller.blames.pop(name, None)
    caller.mechanism = CREDENTIALS if accusation.mechanism is CREDENTIALS else caller.mechanism or OVERLOADING
    caller.onset = min(filter(None, [caller.onset, accusation.onset]), default=None)
    if witness is server:
        caller.add(
            SINGLED_OUT, "blame", f"The log of {name} singles it out among its callers.", accusation.quoted
        )
    else:
        caller.add(SINGLED_OUT, "log", f"No other caller shows that {name} turns it away.", accusation.quoted)
