"""What other services' errors say of a service. A dead or unreachable one often shows nothing itself."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta

from diagnosis.anomalies import CLOCK_SLACK, TROUBLED, Anomaly, Direction, Found, onset, pointed_at, trouble
from diagnosis.detectors.logs.trends import LATE
from diagnosis.mechanisms import WRONG_ADDRESS
from diagnosis.snapshot import Seen, Snapshot, reachable
from diagnosis.window import clock

SHARES = (0.55, 0.3, 0.15, 0.15)  # of the firmest blame, and of each further caller's
KEPT_WORKING = 0.65
ALONE = 0.5  # one caller complains, and several others do not
OTHERS = 3
GUESS = 0.45
TOGETHER = timedelta(minutes=3)


def detect(snapshot: Snapshot, found: Found) -> Iterator[Anomaly]:
    blames: dict[str, dict[str, Anomaly]] = defaultdict(dict)  # by the blamed, and then by who blames
    for name, its in found.items():
        for each in its:
            for other in each.points_at if each.outward and each.source in ("log", "status") else ():
                known = blames[other].get(name, each)
                blames[other][name] = max(
                    known, each, key=lambda one: (bool(one.line), _firmness(one, other))
                )
    for name, said in blames.items():
        firmest = sorted(said.values(), key=lambda each: _firmness(each, name), reverse=True)
        for share, each in zip(SHARES, firmest, strict=False):
            yield _blame(
                name, each, share * _firmness(each, name) * _doubt(name, each, said, snapshot, found)
            )
    for name, its in found.items():
        if guesses := _guesses(name, snapshot, found, blames):
            text = f"Its calls to a bare address began to fail just after {', '.join(guesses)} did."
            yield Anomaly(
                name, "order", 0.01, text, points_at=dict.fromkeys(guesses, GUESS), onset=onset(its)
            )


def _firmness(anomaly: Anomaly, name: str) -> float:
    return anomaly.points_at[name] * anomaly.certainty


def _blame(name: str, said: Anomaly, size: float) -> Anomaly:
    since = f", from {clock(said.onset)}" if said.onset else ""
    where = "log" if said.line else "health check"
    # A caller is often the only one to see a bad certificate, or to be told of a full disk.
    told = said.mechanism if said.direction == Direction.SYMPTOM and said.told else None
    return Anomaly(
        name,
        "blame",
        size,
        f"The {where} of {said.service} points at it{since}.",
        says="is what other services' errors point at",
        direction=Direction.LOCAL if told is WRONG_ADDRESS else Direction.SYMPTOM,
        mechanism=told,
        onset=said.onset,
        ongoing=said.ongoing,
        line=said.line,
    )


def _at_work(seen: Seen, since: datetime | None, found: Found) -> bool:
    logging = bool(seen.log and seen.log.times and since and seen.log.times[-1] > since + CLOCK_SLACK / 6)
    return trouble(found[seen.name]) < TROUBLED and (logging or seen.probed)


def _doubt(name: str, said: Anomaly, all_said: dict[str, Anomaly], snapshot: Snapshot, found: Found) -> float:
    if said.told or trouble(found[name]) >= TROUBLED:
        return 1  # a fault such as a bad certificate shows only to callers
    others = [snapshot.services[each] for each in snapshot.callers[name] if each != said.service]
    alone = len(all_said) == 1 and sum(bool(each.log or each.probed) for each in others) >= OTHERS
    return (KEPT_WORKING if _at_work(snapshot.services[name], said.onset, found) else 1) * (
        ALONE if alone else 1
    )


def _guesses(name: str, snapshot: Snapshot, found: Found, blames: dict[str, dict[str, Anomaly]]) -> list[str]:
    """When calls to a bare address fail, and no known dependency is in trouble: what failed just before."""
    its = found[name]
    began = onset(its)
    if not began or not any(each.outward and not each.points_at and not each.mechanism for each in its):
        return []
    if any(trouble(found[other]) >= TROUBLED for other in {*snapshot.below(name), *pointed_at(its)}):
        return []
    above = {*reachable([name], blames), *snapshot.above(name)}
    return [
        other
        for other, theirs in found.items()
        if other not in above
        and not any(each.outward for each in theirs)
        and (_failed_before(theirs, began) or _blamed_about(other, blames.get(other, {}), began))
    ]


def _failed_before(anomalies: list[Anomaly], began: datetime) -> bool:
    at = onset(anomalies)
    grave = (each for each in anomalies if each.size >= 0.25)
    own = any(
        each.direction != Direction.SYMPTOM or each.source == "silence" or each.mechanism or each.points_at
        for each in grave
    )
    return own and at is not None and began - LATE <= at <= began + CLOCK_SLACK / 6


def _blamed_about(name: str, said: dict[str, Anomaly], began: datetime) -> bool:
    """Others may have begun to fail at the same moment, and call by name what this one knows by address."""
    return any(
        _firmness(each, name) >= 0.5 and each.onset and began - TOGETHER <= each.onset <= began + CLOCK_SLACK
        for each in said.values()
    )
