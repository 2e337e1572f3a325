"""Whether a log fell silent, judged by its own pace, so that a service with little to say is not taken for dead."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from diagnosis import mechanisms, vocabulary
from diagnosis.anomalies import CLOCK_SLACK, Anomaly
from diagnosis.detectors.logs.errors import Reading
from diagnosis.detectors.logs.trends import LATE, SHORT_PAUSE
from diagnosis.snapshot import Seen, Snapshot
from diagnosis.window import clock, span

SHORTEST = timedelta(seconds=45)
SHUTDOWN_GRACE = timedelta(minutes=2)


def detect(
    seen: Seen, readings: dict[str, Reading], snapshot: Snapshot, horizon: datetime | None
) -> Iterator[Anomaly]:
    window, last, pause = snapshot.window, readings[seen.name].last, readings[seen.name].pause
    undated = bool(last and horizon and horizon < window.since)
    silent = last and _silent_for(seen, last, pause, horizon, None if undated else window.until)
    stopped = mechanisms.STOPPED if _stopped(seen, last, pause, silent=bool(silent)) else None
    if not (last and silent):
        if stopped:
            yield Anomaly(seen.name, "status", 0.001, "", kind="down", mechanism=stopped)
        return
    above, began = set(snapshot.above(seen.name)), last
    met = [
        each
        for name, its in readings.items()
        for each in its.notable
        if seen.name in each.blames or (not each.blames and not each.inward and (name in above or not above))
    ]
    if pause and _sparse(pause):  # it stopped before its next line was due, and its callers show when
        began = min(
            (each.onset for each in met if each.onset and last <= each.onset <= last + 2 * pause),
            default=last,
        )
    # A log also falls silent when no requests arrive. Then nothing misses the service.
    missed = (
        seen.unwell
        or seen.name == snapshot.origin
        or any(each.last > last <= (each.onset or last) + CLOCK_SLACK for each in met)
    )
    timely = missed and (undated or window.since <= last <= window.noticed + LATE)
    says = f"is {seen.status}, and its log has gone silent" if seen.unwell else "has gone silent"
    yield Anomaly(
        seen.name,
        "silence",
        0.4 if timely else 0.05,
        f"Its log stops at {clock(last)}, and stays silent for {span(silent)}, which is unusual for it.",
        says=says if timely else "",
        kind="down" if timely else "unknown",
        mechanism=stopped,
        onset=began if timely else None,
    )


def _sparse(pause: timedelta | None) -> bool:
    """Whether a log's last line tells little of when its service stopped."""
    return pause is None or pause > SHORTEST / 2


def _silent_for(
    seen: Seen, last: datetime, pause: timedelta | None, horizon: datetime | None, now: datetime | None
) -> timedelta | None:
    """`horizon` is the last moment at which logs are known to have been collected.

    When the entry service dies, all logs stop together. A failed health check then confirms the silence, up to `now`.
    """
    shortest = SHORTEST
    if seen.probed and seen.status in ("operational", "failing"):
        return None
    gone = vocabulary.not_running(seen.detail) or vocabulary.not_answering(seen.detail)
    if seen.probed and seen.status == "down" and gone and now:
        horizon, shortest = now, SHORT_PAUSE
    if not horizon or pause is None:
        return None
    return horizon - last if horizon - last > max(shortest, 3 * pause) else None


def _stopped(seen: Seen, last: datetime | None, pause: timedelta | None, *, silent: bool) -> bool:
    """Dead or hung. A log also falls silent when no requests arrive, so its status has to agree."""
    since = seen.down_since
    if since and last and last > since + SHUTDOWN_GRACE:
        return False  # it logged while down, so it is running, or something keeps starting it
    if silent:
        return seen.status in ("down", "degraded")
    hung = bool(_sparse(pause) and last and since and last <= since) and vocabulary.not_answering(seen.detail)
    return seen.status == "down" and (hung or vocabulary.not_running(seen.detail))
