"""What speaks against each action on a faulty service, and the remedy that is left."""

from collections.abc import Callable, Sequence

from approvals.operations.offers import Offer
from diagnosis import mechanisms
from diagnosis.anomalies import CLOCK_SLACK, Anomaly
from diagnosis.faults import Fault
from diagnosis.results import Remedy


def _against_restart(fault: Fault) -> str | None:
    """A restart cures a fault of the service's own that a new process would not have."""
    own = [each for each in fault.signs if each.mechanism and each.source != "blame" and not each.told]
    mechanism = fault.mechanism
    if mechanism and mechanism.futile and mechanism is not mechanisms.UNDER_LOAD:
        return mechanism.futile
    if fault.change:
        return "its trouble began soon after a change, which a restart would not undo"
    if futile := next(
        (each.mechanism.futile for each in own if each.mechanism and each.mechanism.futile), None
    ):
        return futile
    mechanism = mechanism if fault.shown in own else None
    if not (mechanism and mechanism.local) and _calls_fail(
        fault, [each for each in own if each.mechanism is mechanism]
    ):
        return "its errors are about calls to something else"
    if any(each.mechanism is mechanisms.STOPPED for each in own):
        return None
    if not mechanism or (mechanism is mechanisms.CRASH and fault.seen.status != "down"):
        return "nothing shows a fault of a kind that a restart cures"
    if mechanism is mechanisms.LOCK and fault.seen.depends_on:
        return "the lock may be held in something that it calls"
    if mechanism is mechanisms.LOCK and any(each.source == "blame" for each in fault.signs):
        return "one of its clients holds the lock, and a restart would cut off all the others"
    return None


def _calls_fail(fault: Fault, shown: list[Anomaly]) -> bool:
    """Pools fill up behind failing calls, but not behind calls that had stopped failing."""
    latest = max((each.last for each in shown if each.last), default=None)
    calls = (each for each in fault.signs if each.outward and each not in shown)
    return any(not (latest and each.last) or each.last >= latest - CLOCK_SLACK for each in calls)


def _against_rollback(fault: Fault) -> str | None:
    if not fault.change or fault.change.kind != "bad_deploy":
        return "no deploy came just before its trouble"
    return None if fault.change.ongoing else "that deploy has been rolled back already"


def _against_scaling(fault: Fault) -> str | None:
    if fault.mechanism is mechanisms.OVERLOADING:
        return "more replicas would overload what it calls still further"
    return None if fault.kind == "saturation" else "nothing shows that its number of replicas is at fault"


def _against_ending_a_session(fault: Fault) -> str | None:
    has_culprit = any("pid" in each.arguments for each in fault.signs)
    return None if has_culprit else "no one session is seen to be to blame"


# Other operations are judged by their `remedy_for` alone.
OBJECTIONS: dict[str, Callable[[Fault], str | None]] = {
    "restart_service": _against_restart,
    "rollback_service": _against_rollback,
    "scale_service": _against_scaling,
    "terminate_database_session": _against_ending_a_session,
}


def against(action: str, fault: Fault) -> str | None:
    """Why this action on the service is unlikely to cure it."""
    if culprit := fault.verdict.victim_of:
        return f"its trouble seems to come from {culprit}"
    return OBJECTIONS[action](fault) if action in OBJECTIONS else None


def prescribe(fault: Fault, offers: Sequence[Offer]) -> tuple[Remedy | None, str | None]:
    """The remedy, or why there is none. A team's own tool comes first, as the team knows its service best."""
    refusals = []
    # A restart's own rules say more than the kind does: it also frees a pool that the service has leaked.
    fitting = [each for each in offers if fault.kind in each.remedy_for or each.action == "restart_service"]
    for offer in sorted(
        fitting, key=lambda each: (each.action in OBJECTIONS, fault.kind not in each.remedy_for)
    ):
        known = {
            key: value
            for each in fault.signs
            for key, value in each.arguments.items()
            if key in offer.missing
        }
        if objection := against(offer.action, fault):
            refusals.append((fault.kind in offer.remedy_for, objection))
        elif offer.why_not and not (offer.missing and len(known) == len(offer.missing)):
            refusals.append((True, offer.why_not.rstrip(".")))
        else:
            return Remedy(action=offer.action, arguments=offer.arguments | known), None
    return None, next((why for fits, why in refusals if fits), None) or _lacking(fault)


def _lacking(fault: Fault) -> str:
    name = fault.seen.name
    if not _against_rollback(fault):
        return f"consider rolling it back by hand, as no rollback of {name} is set up or allowed"
    if not _against_restart(fault):
        return f"a restart may help, but no restart of {name} is set up or allowed"
    return f"no operation that is set up for {name} fits this cause"
