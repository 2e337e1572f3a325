"""What a service's status says: from its health check, or else as recorded."""

from collections.abc import Iterator

from diagnosis import vocabulary
from diagnosis.anomalies import Anomaly, Direction, Found
from diagnosis.detectors.addresses import Directory
from diagnosis.detectors.speakers import Speaker
from diagnosis.mechanisms import mechanism
from diagnosis.snapshot import Snapshot

SIZES = {"down": 0.55, "failing": 0.3, "degraded": 0.3, "restarting": 0.2}


def detect(snapshot: Snapshot, found: Found) -> Iterator[Anomaly]:
    directory = Directory(snapshot)
    for name, seen in snapshot.services.items():
        if seen.status == "failing":
            passes = ", though its health check passes" if seen.probed else ""
            text = f"It is failing: a critical alert is firing{passes}."
            yield Anomaly(name, "status", SIZES["failing"], text, says="is failing", ongoing=None)
        elif seen.status in SIZES:
            source = "Its health check says that it is" if seen.probed else "It is recorded as"
            blames = Speaker(name, snapshot, directory).blames(seen.detail)
            blames = {other: firmness for other, firmness in blames.items() if firmness > 0.6}
            shown = None if blames else mechanism(vocabulary.said_by_check(seen.detail))
            # A dependency can make a service fail its check, but not close its port.
            gone = not blames and seen.status == "down" and vocabulary.not_running(seen.detail)
            yield Anomaly(
                name,
                "status",
                SIZES[seen.status],
                f"{source} {seen.status}{f': {seen.detail}' if seen.detail else '.'}",
                says=f"is {seen.status}",
                kind="down" if seen.status == "down" and not blames else "unknown",
                direction=Direction.OWN if gone or (shown and shown.local) else Direction.SYMPTOM,
                points_at=blames,
                outward=bool(blames),
                mechanism=shown,
            )
