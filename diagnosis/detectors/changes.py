"""Deploys and other changes, Seconder's own runs among them. One counts only where trouble follows it."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from approvals.operations.base import CauseKind
from core.text import shorten
from diagnosis.anomalies import CLOCK_SLACK, TROUBLED, Anomaly, Direction, Found, onset, trouble
from diagnosis.detectors.logs.coverage import logs_miss_incident
from diagnosis.snapshot import Seen, SeenChange, Snapshot
from diagnosis.window import clock, span

MAX_QUOTE = 200
SIZE = 0.5
HALF_LIFE = timedelta(minutes=40)
FLEETING = ("restart", "terminate_database_session")  # they leave nothing changed
KINDS: dict[str, CauseKind] = {
    **dict.fromkeys(["deploy", "deployment", "release", "rollout"], "bad_deploy"),
    **dict.fromkeys(["config", "configuration", "flag"], "config"),
}


def detect(snapshot: Snapshot, found: Found) -> Iterator[Anomaly]:
    undated = logs_miss_incident(snapshot)
    for name, seen in snapshot.services.items():
        if not seen.changes:
            continue
        troubled = trouble(found[name]) >= TROUBLED
        # Its callers complain in the same words of each fault, so their errors may date from an earlier one.
        began = (not undated and onset(found[name], enough=TROUBLED)) or snapshot.window.noticed
        change = (
            _suspect(seen, began, snapshot.window.noticed)
            if troubled or (name == snapshot.origin and not seen.log)
            else None
        )
        lead = max(began - change.time, timedelta()) if change else timedelta.max
        if change and (size := SIZE * 0.5 ** (lead / HALF_LIFE)) >= 0.02:
            yield Anomaly(
                name,
                "change",
                size,
                f"It was changed {span(lead)} before the trouble: {_named(change)}.",
                says=f"soon after a change: {_named(change)}" if lead <= HALF_LIFE else "",
                kind="saturation" if _scaled_down(change) else KINDS.get(change.kind.lower(), "unknown"),
                direction=Direction.OWN,
                ongoing=not any(is_rollback(each) and each.time > change.time for each in seen.changes),
            )
        else:
            latest = seen.changes[0]
            why = "the timing does not fit" if troubled else "it shows no trouble"
            why = "that ended an earlier incident" if troubled and _cured(seen, latest, began) else why
            yield Anomaly(
                name, "change", 0, f"{name} was changed at {clock(latest.time)}, but {why}: {_named(latest)}."
            )


def _suspect(seen: Seen, began: datetime, noticed: datetime) -> SeenChange | None:
    """A change after the trouble began is more likely an attempt to cure it. One that was undone or cured is over."""
    before = (each for each in seen.changes if each.time <= began + CLOCK_SLACK / 6)
    latest = next((each for each in before if each.kind.lower() not in FLEETING), None)
    if not latest or _cured(seen, latest, began):
        return None
    undone = any(is_rollback(each) and latest.time <= each.time <= noticed for each in seen.changes)
    return None if undone else latest


def is_rollback(change: SeenChange) -> bool:
    return change.kind.lower() in ("rollback", "revert")


def _scaled_down(change: SeenChange) -> bool:
    """A scaling's version is its count of replicas. Trouble after a rise is no reason for more."""
    now, before = change.version, change.replaced or ""
    if change.kind.lower() != "scale" or not now.isdecimal():
        return False
    return int(now) < int(before) if before.isdecimal() else int(now) == 0


def _cured(seen: Seen, change: SeenChange, began: datetime) -> bool:
    return any(each.ended and each.opened <= change.time <= each.ended <= began for each in seen.incidents)


def _named(change: SeenChange) -> str:
    words = " ".join(filter(None, [change.kind, change.version]))
    return f"{words} ({shorten(change.summary, MAX_QUOTE)})" if change.summary else words
