"""What the cluster says of a service's workload: why its pods do not run, or are not reached."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from approvals.operations.base import CauseKind
from diagnosis import mechanisms
from diagnosis.anomalies import Anomaly, Direction, Found
from diagnosis.mechanisms import Mechanism
from diagnosis.snapshot import Snapshot
from diagnosis.window import Window
from integrations.kubernetes.standing import Problem, Standing, Trouble

NONE_READY, SOME_READY, ALL_READY, LONG_SO = 0.85, 0.65, 0.45, 0.15
RECOVERED = timedelta(minutes=10)


@dataclass(frozen=True)
class Reading:
    says: str
    mechanism: Mechanism | None
    direction: Direction = Direction.LOCAL


def _stated(says: str, kind: CauseKind, futile: str) -> Reading:
    return Reading(says, Mechanism(says, kind, futile=futile))


READINGS: dict[Trouble, Reading] = {
    "image": _stated("has an image that cannot be pulled", "config", "new pods would need the same image"),
    "configuration": _stated(
        "lacks something that its pods need to start", "config", "new pods would lack the same thing"
    ),
    "unschedulable": _stated(
        "has pods that fit on no node", "scheduling", "new pods would fit on no node either"
    ),
    "refused": _stated("is refused new pods", "scheduling", "the cluster would refuse the new pods too"),
    "memory": _stated("is killed for running out of memory", "memory", "Kubernetes has restarted it already"),
    "endpoints": _stated(
        "has a Service with no endpoints", "config", "its Service would miss the new pods too"
    ),
    # What it calls can bring the rest about, and its log may tell more of why.
    "crashing": Reading("is in a crash loop", mechanisms.CRASH_LOOP, Direction.OWN),
    "liveness": Reading("is restarted for failing its probe", mechanisms.CRASH_LOOP, Direction.SYMPTOM),
    "unready": Reading("has pods that fail their readiness probe", None, Direction.SYMPTOM),
}


def detect(snapshot: Snapshot, found: Found) -> Iterator[Anomaly]:
    for name, seen in snapshot.services.items():
        if not (standing := seen.workload):
            continue
        if not standing.wanted:
            yield Anomaly(
                name,
                "kubernetes",
                NONE_READY,
                "Its workload is set to have no replicas.",
                says="has no replicas",
                kind=mechanisms.NO_REPLICAS.kind,
                direction=Direction.LOCAL,
                mechanism=mechanisms.NO_REPLICAS,
            )
        alike = defaultdict[Trouble, list[Problem]](list)
        for each in standing.problems:
            if not each.ended or each.ended >= snapshot.window.since:
                alike[each.trouble].append(each)
        for problems in alike.values():
            yield _anomaly(name, problems, standing, snapshot.window)


def _anomaly(name: str, problems: list[Problem], standing: Standing, window: Window) -> Anomaly:
    first, reading = problems[0], READINGS[problems[0].trouble]
    # A pod is often younger than its trouble. Only one that stalls a rollout dates it.
    onset = min((each.began for each in problems if each.stalls_rollout and each.began), default=None)
    if not standing.ready or first.trouble == "endpoints":
        size = NONE_READY
    elif onset and onset < window.since and standing.ready >= standing.wanted:
        size = LONG_SO
    else:
        size = SOME_READY if standing.ready < standing.wanted else ALL_READY
    others = f" and {len(problems) - 1} more" if problems[1:] else ""
    return Anomaly(
        name,
        "kubernetes",
        size,
        f"It {reading.says}, with {standing.ready} of {standing.wanted} ready. {first.about}{others}: {first.message}",
        says=reading.says,
        kind=reading.mechanism.kind if reading.mechanism else "down",
        direction=reading.direction,
        mechanism=reading.mechanism,
        onset=onset,
        ongoing=any(not each.ended or each.ended > window.until - RECOVERED for each in problems),
    )
