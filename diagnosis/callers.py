"""Trouble mostly runs from a service to its callers. This finds where it runs the other way."""

from datetime import datetime, timedelta

from diagnosis.findings import CLOCK_SLACK, NOTABLE, Findings
from diagnosis.symptoms import Symptom
from diagnosis.vocabulary import CREDENTIALS, OVERLOADING, turns_a_login_away

SINGLED_OUT = 0.65
JUST_BEFORE = timedelta(minutes=10)


def hold_to_account(found: dict[str, Findings]) -> None:
    """One caller that floods a service, or that it turns away, is at fault. If several are, the service is."""
    for server in found.values():
        charges = _charges(server, found)
        if len(charges) != 1:
            continue
        [(name, (witness, charge))] = charges.items()
        caller = found.get(name)
        if caller and not caller.provoked_by and not _failed_first(server, caller, charge):
            _turn(server, caller, witness, charge)


def _charges(server: Findings, found: dict[str, Findings]) -> dict[str, tuple[Findings, Symptom]]:
    """By caller: the line that speaks against it, and in whose log that stands."""
    charges: dict[str, tuple[Findings, Symptom]] = {}
    for symptom in _notable(server):
        for name in symptom.accuses:
            charges.setdefault(name, (server, symptom))
    for name, caller in found.items():
        blame = caller.blames.get(server.suspect.name)
        if blame and blame.symptom and blame.symptom.mechanism is CREDENTIALS:
            charges.setdefault(name, (caller, blame.symptom))
    return charges


def _notable(found: Findings) -> list[Symptom]:
    return [each for each in found.symptoms if each.weight >= NOTABLE]


def _failed_first(server: Findings, caller: Findings, charge: Symptom) -> bool:
    """Callers retry what fails, so a flood can as well be the effect of a fault as its cause."""
    began, name = charge.onset, server.suspect.name
    own = [
        each.onset
        for each in _notable(server)
        if (each.inward or each.mechanism) and not (each.accuses or turns_a_login_away(each.line))
    ]
    if not began or None in own:
        return bool(own)
    met = [each.onset for each in _notable(caller) if name in each.blames]
    return (
        any(onset and onset <= began for onset in own)
        or any(onset and onset < began - CLOCK_SLACK for onset in met)
        or (_just_changed(server, began) and not _just_changed(caller, began))
    )


def _just_changed(found: Findings, began: datetime) -> bool:
    return any(began - JUST_BEFORE <= change.time <= began for change in found.suspect.changes)


def _turn(server: Findings, caller: Findings, witness: Findings, charge: Symptom) -> None:
    name = server.suspect.name
    server.provoked_by = caller.suspect.name
    caller.blames.pop(name, None)
    caller.mechanism = CREDENTIALS if charge.mechanism is CREDENTIALS else caller.mechanism or OVERLOADING
    caller.onset = min(filter(None, [caller.onset, charge.onset]), default=None)
    if witness is server:
        caller.add(
            SINGLED_OUT, "blame", f"The log of {name} singles it out among its callers.", charge.quoted
        )
    else:
        caller.add(SINGLED_OUT, "log", f"No other caller shows that {name} turns it away.", charge.quoted)
