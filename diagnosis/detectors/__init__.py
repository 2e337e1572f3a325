"""Each detector turns one source of a snapshot into anomalies, and may look at what those before it found."""

from collections.abc import Callable, Iterable

from diagnosis.anomalies import Anomaly, Found
from diagnosis.detectors import (
    blame,
    changes,
    datastores,
    health,
    incidents,
    kubernetes,
    logs,
    metrics,
    order,
)
from diagnosis.snapshot import Snapshot

DETECTORS: tuple[Callable[[Snapshot, Found], Iterable[Anomaly]], ...] = (
    health.detect,
    logs.detect,
    metrics.detect,
    kubernetes.detect,
    datastores.detect,
    incidents.alongside,
    blame.detect,
    # What follows makes trouble more suspect. Without trouble it shows nothing.
    changes.detect,
    incidents.resembling,
    order.detect,
)


def detect(snapshot: Snapshot) -> Found:
    found: dict[str, list[Anomaly]] = {name: [] for name in snapshot.services}
    for detector in DETECTORS:
        for anomaly in list(detector(snapshot, found)):
            found[anomaly.service].append(anomaly)
    return found
