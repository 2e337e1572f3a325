"""A service's other incidents: one that is open at the same time, with its alerts, and past ones that read alike."""

from collections.abc import Iterator
from datetime import timedelta

from core.errors import listing
from core.text import shorten
from diagnosis import vocabulary
from diagnosis.anomalies import TROUBLED, Anomaly, Found, trouble
from diagnosis.snapshot import Snapshot

MAX_QUOTE = 200
MAX_LINES = 3
ALONGSIDE = timedelta(hours=6)


def alongside(snapshot: Snapshot, found: Found) -> Iterator[Anomaly]:
    noticed = snapshot.window.noticed
    for name in snapshot.named:
        yield Anomaly(name, "incident", 0.12, "The incident names it.")
    for name, seen in snapshot.services.items():
        open_ = (each for each in seen.incidents if not each.ended or each.ended > noticed)
        if other := next((each for each in open_ if each.opened >= noticed - ALONGSIDE), None):
            earlier = other.opened <= noticed
            text = f"It has an incident of its own, {other.id}, opened {'earlier' if earlier else 'later'}"
            text += f": {shorten(other.title, MAX_QUOTE)}"
            if alerts := [alert for alert in seen.alerts if alert and alert not in other.title]:
                text += f" (alerts: {listing(list(dict.fromkeys(alerts)))})"
            yield Anomaly(name, "incident", 0.3 if earlier else 0.15, text, ongoing=not other.ended)


def resembling(snapshot: Snapshot, found: Found) -> Iterator[Anomaly]:
    """That it happened before does not show that it is happening now, so the size is small."""
    for name, seen in snapshot.services.items():
        past = [each for each in seen.incidents if each.ended and each.ended <= snapshot.window.noticed]
        if not past or (trouble(found[name]) < TROUBLED and name != snapshot.origin):
            continue
        lines = [each.line for each in found[name] if each.source == "log" and each.line][:MAX_LINES]
        now = vocabulary.terms(" ".join([snapshot.text, seen.detail, *lines])) - vocabulary.terms(name)
        shared = {
            each: len(now & vocabulary.terms(f"{each.title} {each.summary} {each.cause}")) for each in past
        }
        like = max(shared, key=lambda each: (shared[each] >= 2, bool(each.cause), shared[each]))
        if shared[like] >= 2:
            text = f"It resembles {like.id}: {shorten(like.summary or like.title, MAX_QUOTE)}"
            cause = f" Its recorded cause: {shorten(like.cause, MAX_QUOTE)}" if like.cause else ""
            yield Anomaly(name, "history", 0.15 if cause else 0.08, text + cause)
