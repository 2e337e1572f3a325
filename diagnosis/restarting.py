"""Whether a restart is likely to help: the fault is the service's own, and a new process would not have it."""

from datetime import timedelta

from diagnosis import vocabulary
from diagnosis.findings import CLOCK_SLACK, Findings
from diagnosis.ranking import Verdict
from diagnosis.symptoms import Symptom

REPEATED = 3
SHUTDOWN_GRACE = timedelta(minutes=2)


def against_restart(verdict: Verdict) -> str | None:
    found = verdict.found
    if verdict.victim_of:
        return f"its trouble seems to come from {verdict.victim_of}"
    if found.mechanism and found.mechanism.futile:
        return found.mechanism.futile
    if found.change:
        return "its trouble began soon after a change, which a restart would not undo"
    if any(each.accuses or (each.inward and vocabulary.about_load(each.line)) for each in found.notable):
        return "it is under load from its callers, which a restart would not lessen"
    if any(each.count >= REPEATED and vocabulary.about_a_crash(each.line) for each in found.notable):
        return "it has crashed again and again, and so would a new process"
    return _weak_evidence(found)


def _weak_evidence(found: Findings) -> str | None:
    mechanism = None if found.mechanism_from_callers else found.mechanism
    shown = [each for each in found.notable if mechanism and each.mechanism is mechanism]
    if shown and mechanism and not mechanism.clients and all(each.outward for each in shown):
        mechanism, shown = None, []  # it is repeating what it was told by something that it called
    if not (mechanism and mechanism.local) and _calls_fail(found, shown):
        return "its errors are about calls to something else"
    if _stopped(found):
        return None
    if not mechanism or (mechanism is vocabulary.CRASH and found.suspect.status != "down"):
        return "nothing shows a fault of a kind that a restart cures"
    if mechanism is vocabulary.LOCK and found.suspect.depends_on:
        return "the lock may be held in something that it calls"
    return None


def _calls_fail(found: Findings, shown: list[Symptom]) -> bool:
    """Pools fill up behind failing calls, but not behind calls that had stopped failing."""
    if any(not blame.symptom for blame in found.blames.values()):
        return True
    latest = max((each.last for each in shown), default=None)
    return any(
        not latest or each.last >= latest - CLOCK_SLACK
        for each in found.notable
        if (each.outward or each.blames) and each not in shown
    )


def _stopped(found: Findings) -> bool:
    """Dead or hung. A log also falls silent when no requests arrive, so its status has to agree."""
    suspect, service = found.suspect, found.suspect.service
    if (
        service.status == "down"
        and suspect.log.last
        and suspect.log.last > service.status_since + SHUTDOWN_GRACE
    ):
        return False  # it logged while down, so it is running, or something keeps starting it
    if suspect.log.silent_for:
        return suspect.status in ("down", "degraded")
    quiet = bool(suspect.log.sparse and suspect.log.last and suspect.log.last <= service.status_since)
    hung = quiet and vocabulary.not_answering(suspect.detail)
    return suspect.status == "down" and (hung or vocabulary.not_running(suspect.detail))
