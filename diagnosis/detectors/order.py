"""Which of the services that the incident's own can reach failed first."""

from collections.abc import Iterator

from diagnosis.anomalies import TROUBLED, Anomaly, Found, onset, pointed_at, trouble
from diagnosis.snapshot import Snapshot, reachable
from diagnosis.window import span


def detect(snapshot: Snapshot, found: Found) -> Iterator[Anomaly]:
    edges = {name: [*snapshot.calls[name], *pointed_at(its)] for name, its in found.items()}
    near = reachable([snapshot.origin, *snapshot.named], edges) if snapshot.origin in found else found
    # Logs date to the second. A metric's step is too coarse to tell which came first.
    logged = {name: [each for each in found[name] if each.source in ("log", "silence")] for name in near}
    onsets = sorted(
        (began, name)
        for name, its in logged.items()
        if (began := onset(its)) and trouble(found[name]) >= TROUBLED
    )
    if len(onsets) > 1 and (lead := onsets[1][0] - onsets[0][0]).total_seconds() >= 1:
        text = f"Its trouble came first, {span(lead)} before that of {onsets[1][1]}."
        yield Anomaly(onsets[0][1], "order", 0.15, text)
